-- What `tpext diff` compares: for each measure, as a whole and by name, its value in each run that has it.
-- Each file of this folder is one step, and a CTE of this query.
WITH counted AS (
  SELECT * FROM part
  UNION ALL
  SELECT * REPLACE (NULL AS subject, NULL AS name) FROM part WHERE subject <> 'operator'
),
-- The last frame has no interval.
frame AS (
  SELECT * FROM frames QUALIFY row_number() OVER (ORDER BY ts) BETWEEN least($warmup + 1, count(*) OVER () - 1)
    AND count(*) OVER () - 1
),
whole AS (
  SELECT run_id, unnest(['step', 'idle']) AS measure, unnest([length, idle]) AS value FROM run_length
  UNION ALL SELECT NULL, 'memory.peak', max(peak_bytes) FROM memory HAVING count(*) > 0
  UNION ALL SELECT ts, unnest(['frame', 'hitches']), unnest([dur, 100 * is_hitch::INTEGER]) FROM frame
  UNION ALL SELECT NULL, 'late_pipelines', count(*) FILTER (is_late AND NOT is_async) FROM pipelines
  UNION ALL
  SELECT NULL, 'leaked', coalesce(sum(bytes // greatest(runs, sessions, 1)) FILTER (piles_up), 0) FROM buffer_leaks
),
per_run AS (
  SELECT
    run_id, measure, subject, name, sum(value) AS value,
    CASE WHEN count(low) = count(*) THEN sum(low) END AS low,
    CASE WHEN count(high) = count(*) THEN sum(high) END AS high
  FROM counted
  WHERE value IS NOT NULL
  GROUP BY run_id, measure, subject, name
  UNION ALL BY NAME SELECT * FROM run_latency
  UNION ALL BY NAME SELECT *, value AS low, value AS high FROM whole
)
SELECT
  measure, subject, name,
  list(value::BIGINT ORDER BY run_id) AS values, list(low::BIGINT ORDER BY run_id) AS lows,
  list(high::BIGINT ORDER BY run_id) AS highs
FROM per_run
GROUP BY measure, subject, name
ORDER BY measure, subject, name;
