-- question: For how much of each step, and of each collective, did a GPU run other work?
-- row: one step on one GPU, with no `stage`; or one stage that communicates. None if nothing does.
WITH work AS MATERIALIZED (
  SELECT stage.id AS stage, ugpu AS lane, ts, ts + dur AS end_ts, name IN (SELECT name FROM _communication_name) AS talks
  FROM _unsorted_stage AS stage
  JOIN _queue AS queue ON queue.id = stage.queue_id
  WHERE dur > 0 AND EXISTS (SELECT 1 FROM _communication_name)
),
other AS (SELECT lane, ts, end_ts FROM work WHERE talks IS NOT true),
busy AS (SELECT * FROM _union_of('other')),
span AS MATERIALIZED (
  SELECT row_number() OVER () AS id, *
  FROM (
    SELECT NULL::BIGINT AS stage, lane, ts, end_ts
    FROM (SELECT * FROM _step SEMI JOIN _chosen_step USING (number))
    CROSS JOIN (SELECT DISTINCT lane FROM work)
    UNION ALL
    SELECT stage, lane, ts, end_ts FROM work WHERE talks
  )
)
SELECT stage, lane AS device, ts, end_ts, covered.dur AS busy_dur
FROM span
JOIN _covered('span', 'busy') AS covered USING (id)
