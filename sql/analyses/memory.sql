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
-- column reserved_bytes (bytes): the most that PyTorch's allocator held during it, in use or not; only for the role all
-- limit: sizes are those asked for; drivers pad them
-- limit: roles are inferred: weights are what was made before the first run or while creating a session
WITH change AS (
  SELECT moment, bytes, is_new, CASE WHEN $split THEN role ELSE 'all' END AS role
  FROM _buffer_change
  WHERE is_storage OR NOT $storage
  UNION ALL
  SELECT moment, bytes, false, 'reserved' FROM _pool
),
-- Running totals, so that a phase is the difference of two rows however many others overlap it.
level AS (
  SELECT
    role, moment, row_number() OVER so_far AS position, sum(sum(bytes)) OVER so_far AS live,
    sum(sum(greatest(bytes, 0))) OVER so_far AS new_bytes, sum(count(*) FILTER (is_new)) OVER so_far AS new_buffers
  FROM change
  GROUP BY role, moment
  WINDOW so_far AS (PARTITION BY role ORDER BY moment)
),
span AS (
  SELECT id, name, begins, ends FROM _memory_phase
  -- if $phase or $from_ts or $to_ts
  ASOF JOIN _window ON _window.ts <= _memory_phase.ts
  WHERE _memory_phase.ts < _window.end_ts
  -- else
  UNION ALL
  SELECT -1, '(whole trace)', _before_all() + 1, _after_all()
  -- end
),
during AS (
  SELECT
    span.*, roles.role, coalesce(opening.position, 0) AS position,
    coalesce(closing.position, 0) - coalesce(opening.position, 0) AS changes,
    coalesce(opening.live, 0) AS live, coalesce(closing.live, 0) AS last_live,
    coalesce(closing.new_bytes, 0) - coalesce(opening.new_bytes, 0) AS new_bytes,
    coalesce(closing.new_buffers, 0) - coalesce(opening.new_buffers, 0) AS new_buffers
  FROM span
  CROSS JOIN (SELECT DISTINCT role FROM change) AS roles
  ASOF LEFT JOIN level AS opening ON opening.role = roles.role AND opening.moment < span.begins
  ASOF LEFT JOIN level AS closing ON closing.role = roles.role AND closing.moment < greatest(span.ends, span.begins)
),
-- Each phase stands among the levels at its start, and looks ahead over its changes.
peaked AS (
  SELECT *, max(live) OVER (PARTITION BY role ORDER BY position RANGE BETWEEN CURRENT ROW AND changes FOLLOWING) AS peak
  FROM (SELECT * FROM during UNION ALL BY NAME SELECT role, position, live, 0 AS changes FROM level)
)
SELECT
  name AS phase,
  role,
  TRY_CAST(last_live AS BIGINT) AS live_bytes,
  TRY_CAST(peak AS BIGINT) AS peak_bytes,
  TRY_CAST(new_bytes AS BIGINT) AS new_bytes,
  new_buffers::BIGINT AS new_buffers,
  TRY_CAST(live + new_bytes - last_live AS BIGINT) AS freed_bytes,
  CASE role WHEN 'all' THEN
    TRY_CAST(max(CASE role WHEN 'reserved' THEN peak END) OVER (PARTITION BY id) AS BIGINT)
  END AS reserved_bytes
FROM peaked
WHERE id IS NOT NULL
QUALIFY role <> 'reserved'
ORDER BY id = -1, begins, ends DESC, id, role;
