-- question: Is the first run slow?
-- when: _slow_first
WITH first_run AS (
  SELECT run.*, run.dur - coalesce(steady_dur, 0) AS excess_dur, EXISTS (SELECT 1 FROM phase
    WHERE phase.name = run.name AND phase.id <> run.id) AS is_shared_name
  FROM _slow_first AS run
  ASOF JOIN _window ON _window.ts <= run.ts
  WHERE run.ts < _window.end_ts AND dur > (SELECT coalesce(dur, 0) FROM _refresh)
  ORDER BY excess_dur DESC, run.ts, id
  LIMIT 1
),
-- Lane 0 has the compiles, and lane 1 also the delays that they cause after their calls.
compile AS (
  SELECT span.id, span.lane, greatest(span.ts, run.ts) AS ts, least(span.end_ts, run.end_ts) AS end_ts
  FROM (
    SELECT id, unnest([0, 1]) AS lane, ts, ts + dur AS end_ts
    FROM slice JOIN slice_role USING (id) WHERE role = 'compile' AND dur > 0
    UNION
    SELECT id, 1, ts, end_ts FROM _pipeline_stall
  ) AS span
  JOIN first_run AS run ON span.ts < run.end_ts AND span.end_ts > run.ts
),
compiled AS (
  SELECT
    (SELECT count(DISTINCT id) FROM compile) AS compiles,
    coalesce(sum(end_ts - ts) FILTER (lane = 0), 0) AS call_dur,
    coalesce(sum(end_ts - ts) FILTER (lane = 1), 0) AS compile_dur,
    (SELECT arg_max(location, (end_ts - ts, id)) FROM compile JOIN call_site USING (id)) AS location
  FROM _union_of('compile')
),
judged AS (
  SELECT *, compile_dur >= 0.5 * excess_dur OR steady_dur IS NULL AS is_compiling FROM first_run CROSS JOIN compiled
)
SELECT
  'slow_first_run' AS finding, 'note' AS kind, CASE WHEN steady_dur IS NULL OR excess_dur <= 0 THEN compile_dur
    ELSE excess_dur END AS dur, ts, end_ts,
  CASE WHEN is_compiling THEN location END AS location,
  'The first ' || judged.kind || CASE
    WHEN is_compiling THEN ' waits for compiles. Build its pipelines ahead and side by side, or warm up before it.'
    ELSE ' is much slower than the rest, as when shaders or kernels are compiled. Warm up before it.'
  END AS summary,
  format('{} took {}{}{}', _name_text(name), _duration_text(dur),
    CASE WHEN steady_dur IS NULL THEN '' ELSE '; the median of the rest is ' || _duration_text(steady_dur) END,
    CASE
      WHEN compile_dur < 0.05 * dur THEN ''
      WHEN compile_dur <= 1.05 * call_dur
        THEN format('; {} cover {} of it', _counted(compiles, 'compile'), _duration_text(call_dur))
      ELSE format('; {} and the delays that follow cover {} of it', _counted(compiles, 'compile'),
        _duration_text(compile_dur))
    END) AS evidence,
  'critical_path --phase ' || _shell_word(name || CASE WHEN is_shared_name THEN '#1' ELSE '' END) AS next_query
FROM judged
