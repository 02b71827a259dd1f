-- question: Are launches or work missing?
-- when: _unlinked
-- Some loss at the ends of a recording is normal. Much of it at the end means that the profiler's buffer filled up.
WITH lost AS (
  SELECT kind, is_at_edge, count(*) AS count, sum(greatest(dur, 0)) FILTER (kind = 'work') AS dur
  FROM _orphan
  GROUP BY ALL
),
judged AS (
  SELECT *,
    kind = 'launch' AND is_at_edge AND count >= greatest(100, 0.1 * (SELECT count(*) FROM _unsorted_launch)) AS is_capped
  FROM lost
  WHERE (SELECT bool_and(recorded) FROM capability WHERE name IN ('stages', 'launches'))
)
SELECT
  'links' AS subject,
  CASE WHEN is_capped OR (kind = 'launch' AND NOT is_at_edge) THEN 'fault' ELSE 'note' END AS status,
  count, dur,
  CASE
    WHEN is_capped THEN 'GPU work stops long before the launches do, as when the profiler''s buffer is full'
    WHEN kind = 'launch' AND is_at_edge THEN 'the last launches have no work; the recording ended first'
    WHEN kind = 'launch' THEN 'launches have no work, so kernels were lost'
    WHEN is_at_edge THEN 'the first stages have no launch; the recording began later'
    ELSE 'stages have no launch, so latency leaves them out'
  END AS detail
FROM judged
