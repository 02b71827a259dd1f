-- question: What fills a step of each rank in this trace, apart from communication?
-- row: one GPU's kernels, its copies, or the pauses of one name on the threads that drive it. The figures are
--   for one step.
WITH work AS MATERIALIZED (
  SELECT stage.id, ugpu, greatest(dur, 0) AS dur, CASE
    WHEN name IN (SELECT name FROM _communication_name) THEN 'communication'
    WHEN kind IN ('copy', 'fill') THEN 'copies'
    ELSE 'kernels'
  END AS part
  FROM _unsorted_stage AS stage
  JOIN _queue AS queue ON queue.id = stage.queue_id
),
driver AS (
  SELECT DISTINCT ugpu, utid
  FROM work
  JOIN _unsorted_link ON stage_id = work.id
  JOIN _host_call AS call ON call.id = launch_id
),
total AS (
  SELECT ugpu, part, NULL AS name, count(*) AS count, sum(dur) AS dur FROM work WHERE part <> 'communication' GROUP BY ALL
  UNION ALL
  SELECT ugpu, 'pauses', _without_address(coalesce(span_name, mostly_in)), count(*), sum(end_ts - ts)
  FROM _pause
  JOIN driver USING (utid)
  GROUP BY ALL
)
SELECT ugpu AS device, part, name, count / steps AS count, dur / steps AS dur
FROM total
CROSS JOIN (SELECT greatest(count(*), 1) AS steps FROM _iteration)
