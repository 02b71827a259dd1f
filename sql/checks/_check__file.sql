-- question: What was lost or repaired in reading the trace, and what does it not record?
WITH counted AS (
  SELECT name, severity, coalesce(description, name) AS description, sum(value) AS value
  FROM _notable_stats
  WHERE name <> 'tpext_clock_inconsistent'  -- _check__times.sql weighs these two
    AND (name <> 'tpext_end_stamp_late' OR NOT EXISTS (SELECT 1 FROM _late_end))
  GROUP BY ALL
)
SELECT
  CASE WHEN regexp_matches(name, 'clock|latency|machine') THEN 'clocks' ELSE 'file' END AS subject,
  CASE severity WHEN 'notice' THEN 'note' ELSE 'fault' END AS status,
  CASE WHEN NOT suffix(description, ' (ns)') AND NOT suffix(description, ' (bytes)') THEN value END AS count,
  CASE WHEN suffix(description, ' (ns)') THEN value END AS dur,
  replace(replace(description, ' (ns)', ' ' || _duration_text(value)), '(bytes)',
    '(' || _bytes_text(value) || ')') AS detail
FROM counted
UNION ALL
SELECT
  CASE WHEN suffix(name, '_waits') THEN 'waits' ELSE 'links' END, 'note', NULL, NULL,
  'no ' || replace(name, '_', ' ') || coalesce(': ' || note, '')
FROM capability
WHERE NOT recorded AND name IN ('stages', 'launches', 'gpu_waits', 'host_waits')
