-- question: Is the first run slow, or does a part of each run stay on the CPU?
WITH first_run AS (
  SELECT run.*
  FROM _series AS run
  ASOF JOIN _window ON _window.ts <= run.ts
  WHERE run.ts < _window.end_ts AND is_slow_first
  ORDER BY dur - steady_dur DESC, run.ts
  LIMIT 1
),
fallback AS (
  SELECT
    sum(dur) AS dur, count(DISTINCT name) FILTER (NOT is_copy) AS nodes,
    coalesce(sum(dur) FILTER (is_copy), 0) AS copy_dur,
    first(name ORDER BY is_copy, dur DESC, name) AS name
  FROM _fallback_node AS node
  ASOF JOIN _steady_window AS span ON span.ts <= node.ts
  WHERE node.ts < span.end_ts
)
SELECT
  'slow_first_run' AS finding, dur - steady_dur AS dur,
  'The first ' || kind || ' is much slower than the rest, as when shaders or kernels are compiled. Warm up before it.' AS summary,
  format('{} took {}; the median of the rest is {}', _name_text(name), _duration_text(dur),
    _duration_text(steady_dur)) AS evidence,
  'critical_path --phase ' || _shell_word(name) AS next_query
FROM first_run
UNION ALL
SELECT
  'cpu_fallback', dur,
  'Part of the model runs on the CPU, so data goes down and up again in each run.',
  format('{} ran on the CPU, {} the longest; the copies around them took {}', _counted(nodes, 'node'), _name_text(name),
    _duration_text(copy_dur)),
  'critical_path --phase run'
FROM fallback
WHERE nodes > 0 AND (copy_dur > 0 OR dur >= 0.05 * (SELECT span_dur FROM _steady_load))
