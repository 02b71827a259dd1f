-- question: Is GPU memory leaked, or allocated over and over, or cached badly?
WITH leak AS (
  SELECT * FROM buffer_leaks WHERE piles_up ORDER BY bytes DESC, made_by, usage LIMIT 1
),
-- PyTorch's blocks come from a pool already, and what onnxruntime allocates is up to its cache.
churn AS (
  SELECT
    sum(remade_bytes) AS bytes, arg_max({'size': size, 'made': made, 'most_alive': most_alive}, remade_bytes) AS worst
  FROM buffer_churn
  WHERE usage <> 'block' AND made >= 10 * most_alive
    AND NOT EXISTS (SELECT 1 FROM _cache_behaviour WHERE mode <> 'jsep')
)
SELECT
  'buffer_leak' AS finding,
  CASE fate
    WHEN 'collected' THEN 'Buffers are left to the garbage collector run after run, so memory builds up until it comes. Destroy them.'
    ELSE 'Run after run allocates buffers that are never freed.'
  END AS summary,
  format('{} left {} of {} in all ({})', _counted(runs, 'run'), _counted(buffers, 'buffer'), _bytes_text(bytes),
    _name_text(coalesce(made_by, usage))) AS evidence,
  'buffer_leaks' AS next_query
FROM leak
UNION ALL
SELECT
  'buffer_churn', 'Buffers are freed only to be allocated again at the same size. Keep them and reuse them.',
  format('{} was allocated again; {} of {} were made where {} would do',
    _bytes_text(bytes), _counted(worst.made, 'buffer'), _bytes_text(worst.size), _count_text(worst.most_alive)),
  'buffer_churn'
FROM churn
WHERE bytes >= 10000000
UNION ALL BY NAME
SELECT * FROM _cache_finding
