-- fix: pinned_copies
-- kind: concrete
-- effort: setting
-- when: _pageable_copy
-- assume slowdown = 1 (1 to 2): how much longer the copies and their calls take than is usual for pinned memory
-- summary if is_pytorch: Copies use pageable host memory, which is slower and holds the host up. Use pin_memory=True, and
--   copy with non_blocking=True.
-- summary if is_cuda: Copies use pageable host memory, which is slower and holds the host up. Allocate it with
--   cudaMallocHost, and copy with cudaMemcpyAsync.
-- summary if is_hip: Copies use pageable host memory, which is slower and holds the host up. Allocate it with
--   hipHostMalloc, and copy with hipMemcpyAsync.
-- summary: Copies use pageable host memory, which is slower and holds the host up. Pin it.
-- evidence: {count:copy/copies} of pageable memory took {dur}; with pinned memory, {effect}
-- assumes if is_seen: copies are asynchronous, at {speed} GB/s, as this trace's pinned ones
-- assumes: copies are asynchronous, at {speed} GB/s, an assumed speed
-- risk: the host must not change a buffer until its copy is done
-- next: transfers
--
-- A copy then starts 8 us after a call of 10 us, and takes 2 us to get going. One that is not asked to be asynchronous is
-- followed by a wait for its stream, which goes too.
SELECT
  part.edit, part.id, TRY_CAST($slowdown * part.dur AS BIGINT) AS max_dur, NOT is_small_read AS is_usual,
  CASE WHEN part.edit <> 'resize' THEN copy_id END AS subject_id
FROM (
  SELECT copy.id AS copy_id, coalesce(copy.is_small_read, false) AS is_small_read, unnest([
    {'edit': 'resize', 'id': copy.id, 'dur': 2000 + bytes / speed},
    {'edit': 'hurry', 'id': copy.id, 'dur': 8000},
    {'edit': 'drop_wait', 'id': launch_id, 'dur': 10000},
    {'edit': 'drop_wait', 'id': wait.id, 'dur': 0}
  ]) AS part
  FROM _pageable_copy AS copy
  LEFT JOIN _held_wait AS wait ON signal_id = copy.id AND primitive = 'stream_sync' AND follows_its_launch
  CROSS JOIN _pinned_speed
)
WHERE part.id IS NOT NULL;

SELECT is_seen, round(speed)::BIGINT AS speed FROM _pinned_speed;
