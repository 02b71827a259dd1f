-- question: How much GPU memory did each phase hold, take and give back?
-- row: one phase, in order of time, and last the whole trace; under a window, the phases that start in it
-- needs: buffers
-- param split = false: a row for each role: weights, intermediates, staging, textures and other
-- param storage = false: count only WebGPU storage buffers, as `cache_modes` does
-- column phase (name): the phase's name
-- column role: all, or the buffers' role
-- column live_bytes (bytes): alive at its end
-- column peak_bytes (bytes): the most alive at once during it
-- column new_bytes (bytes): allocated during it
-- column new_buffers (count): the number of those allocations
-- column freed_bytes (bytes): freed during it
-- limit: sizes are those asked for; drivers pad them, and PyTorch reserves more than its blocks
-- limit: roles are inferred: weights are what was made before the first run or while creating a session
WITH change AS (
  SELECT moment, bytes, is_new, CASE WHEN $split THEN role ELSE 'all' END AS role
  FROM _buffer_change
  WHERE is_storage OR NOT $storage
),
level AS (
  SELECT *, sum(bytes) OVER (PARTITION BY role ORDER BY moment) AS live FROM change
),
span AS (
  SELECT id, name, begins, ends FROM _memory_phase
  -- if $phase or $from_ts or $to_ts
  JOIN _window ON _memory_phase.ts >= _window.ts AND _memory_phase.ts < _window.end_ts
  -- else
  UNION ALL
  SELECT -1, '(whole trace)', _before_all() + 1, _after_all()
  -- end
),
opening AS (
  SELECT span.*, roles.role, coalesce(level.live, 0) AS live
  FROM span
  CROSS JOIN (SELECT DISTINCT role FROM change) AS roles
  ASOF LEFT JOIN level ON level.role = roles.role AND level.moment < span.begins
),
during AS (
  SELECT
    span.id, role, max(live) AS peak, count(*) FILTER (is_new) AS new_buffers,
    sum(greatest(bytes, 0)) AS new_bytes, sum(greatest(-bytes, 0)) AS freed_bytes
  FROM span
  JOIN level ON level.moment >= span.begins AND level.moment < span.ends
  GROUP BY ALL
)
SELECT
  name AS phase,
  role,
  TRY_CAST(live + coalesce(during.new_bytes - during.freed_bytes, 0) AS BIGINT) AS live_bytes,
  TRY_CAST(greatest(live, peak) AS BIGINT) AS peak_bytes,
  TRY_CAST(coalesce(during.new_bytes, 0) AS BIGINT) AS new_bytes,
  coalesce(during.new_buffers, 0) AS new_buffers,
  TRY_CAST(coalesce(during.freed_bytes, 0) AS BIGINT) AS freed_bytes
FROM opening
LEFT JOIN during USING (id, role)
ORDER BY id = -1, begins, ends DESC, id, role;
