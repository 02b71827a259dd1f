-- question: Is GPU memory leaked, or allocated over and over, or cached badly?
-- when: gpu_buffer
WITH leak AS (
  SELECT
    *, CASE kind WHEN 'texture' THEN kind ELSE 'buffer' END AS noun, greatest(runs, sessions) AS rounds,
    CASE WHEN sessions > runs THEN 'session' ELSE (SELECT min(kind) FROM _memory_round) END AS unit
  FROM buffer_leaks
  WHERE piles_up
  ORDER BY bytes DESC, made_by, usage
  LIMIT 3
),
-- PyTorch's blocks come from a pool already, and what onnxruntime allocates is up to its cache.
unpooled AS (
  SELECT * FROM _chosen_buffer WHERE kind <> 'block' AND NOT EXISTS (SELECT 1 FROM _cache_behaviour WHERE mode <> 'jsep')
),
churn AS (
  SELECT sum(remade_bytes) AS bytes, arg_max(buffer_churn, remade_bytes) AS worst
  FROM buffer_churn
  WHERE usage <> 'block' AND made >= 10 * most_alive AND EXISTS (SELECT 1 FROM unpooled)
),
-- Buffers of one origin, of which ten or more were freed, in five or more sizes that rise with time.
growth AS (
  SELECT
    coalesce(label, op) AS name, location, count(*) AS made, sum(size) AS bytes, min(size) AS first_size,
    max(size) AS last_size, min(create_ts) AS ts, max(create_ts) AS end_ts
  FROM unpooled
  WHERE role <> 'staging'
  GROUP BY kind, usage, name, location
  HAVING count(freed) >= 10 AND count(DISTINCT size) >= 5 AND sum(size) FILTER (freed IS NOT NULL) >= 10000000
    AND corr(size, create_ts) BETWEEN 0.9 AND 1.1
  ORDER BY bytes DESC, name
  LIMIT 1
)
SELECT
  'buffer_leak' AS finding,
  CASE fate
    WHEN 'collected' THEN format('{} after {} leaves {}s to the garbage collector, so memory builds up until it comes. Destroy them.',
      upper(unit[1]) || unit[2:], unit, noun)
    ELSE format('{} after {} allocates {}s that are never freed. Free each when it is replaced, or reuse one.',
      upper(unit[1]) || unit[2:], unit, noun)
  END AS summary,
  format('{} left {} of {} in all ({})', _counted(rounds, unit), _counted(buffers, noun), _bytes_text(bytes),
    _name_text(coalesce(made_by, usage))) AS evidence,
  'buffer_leaks' AS next_query, last_ts AS ts, last_ts AS end_ts, location
FROM leak
UNION ALL
SELECT
  'buffer_churn', 'Buffers or textures are freed only to be allocated again at the same size. Keep them and reuse them.',
  format('{} was allocated again; {} of {} were made where {} would do',
    _bytes_text(bytes), _counted(worst.made, 'buffer'), _bytes_text(worst.size), _count_text(worst.most_alive)),
  'buffer_churn', NULL, NULL, worst.location
FROM churn
WHERE bytes >= 10000000
UNION ALL
SELECT
  'buffer_churn', 'Buffers are replaced again and again by larger ones. Allocate them once at their full size, or double them.',
  format('{}{} grew from {} to {} each, and took {} of allocations', _counted(made, 'buffer'),
    coalesce(' (' || left(name, 60) || ')', ''), _bytes_text(first_size), _bytes_text(last_size), _bytes_text(bytes)),
  'memory', ts, end_ts, location
FROM growth
UNION ALL BY NAME
SELECT * FROM _cache_finding
