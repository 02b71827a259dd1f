-- question: Was a pipeline built while the loop was running, and did the loop stall for it?
-- when: gpu_pipeline
-- A stall counts from half of a usual iteration, and from half a refresh at 60 Hz. One that is built again in frame
-- after frame is left to the advice reuse_pipelines.
WITH late AS MATERIALIZED (
  SELECT pipeline.*, coalesce(iteration, -pipeline.id) AS lane
  FROM _pipeline AS pipeline
  ASOF JOIN _window ON _window.ts <= pipeline.ts
  WHERE is_late AND pipeline.ts < _window.end_ts
    AND NOT (pipeline.id IN (SELECT id FROM gpu_repeat) AND (SELECT reuse_pipelines FROM _routine) IS NOT NULL)
),
stall AS (
  SELECT lane, stall.ts, stall.end_ts FROM _pipeline_stall AS stall JOIN late USING (id)
),
usual AS (
  SELECT quantile_disc(end_ts - ts, 0.5) AS dur, min(kind) AS unit, count(*) + 1 AS rounds FROM _iteration WHERE number > 1
),
hitch AS (
  SELECT lane, sum(end_ts - ts) AS dur, min(ts) AS ts, max(end_ts) AS end_ts
  FROM _union_of('stall')
  GROUP BY lane
  HAVING sum(end_ts - ts) >= greatest((SELECT dur FROM usual) / 2, 8e6)
),
worst AS (
  SELECT
    late.*, hitch.dur AS hitch_dur, hitch.ts AS hitch_ts, hitch.end_ts, count(*) OVER () AS pipelines,
    (SELECT sum(dur) FROM hitch) AS total_dur
  FROM hitch
  JOIN late USING (lane)
  ORDER BY hitch.dur DESC, stall_dur DESC, late.id
  LIMIT 1
)
SELECT
  'late_pipeline' AS finding, total_dur AS dur,
  format('A pipeline is built after the first {}, and the loop stalls for it. {}', unit, CASE
    WHEN is_async THEN 'Build it while loading, as by running each input shape or drawing each material once.'
    ELSE format('Build it while loading, or with create{}PipelineAsync and use it once it is ready.',
      CASE worst.kind WHEN 'render' THEN 'Render' ELSE 'Compute' END)
  END) AS summary,
  format('{} was built {} and held the loop up for {}, where a {} takes {}{}{}', _name_text(worst.name),
    coalesce('in ' || round.name, 'between two ' || unit || 's'), _duration_text(hitch_dur), unit,
    _duration_text(usual.dur),
    CASE WHEN pipelines > 1 THEN format('; {} are late like it', _counted(pipelines, 'pipeline')) ELSE '' END,
    CASE WHEN (SELECT count(*) FROM hitch) > 1 AND unit = 'frame' THEN format('; {} of frames stall so',
      _share_text(least((SELECT count(*) FROM hitch), rounds), rounds)) ELSE '' END) AS evidence,
  'pipelines' AS next_query, hitch_ts AS ts, end_ts, location
FROM worst
CROSS JOIN usual
LEFT JOIN _iteration_name AS round ON round.number = iteration
