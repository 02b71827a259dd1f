-- kind: concrete
-- effort: edit
-- when: _pattern.page_faults
-- assume stalled = 0.9 (0.5 to 1): the share of the time from a kernel's first page fault to its last in which it waits
-- summary: Kernels wait for page faults of unified memory. Move it first with cudaMemPrefetchAsync, or allocate with
--   cudaMalloc and copy.
-- evidence: {count:kernel} took {dur}, while page faults fetched managed memory in small pieces; with it prefetched at
--   {speed} GB/s, {effect}
-- risk: a prefetch also moves pages that the kernel does not touch
-- next: transfers
--
-- The migrations go, and the time of the prefetch is counted in the kernel's stage.
WITH fault AS MATERIALIZED (
  SELECT id, queue_id, ts, dur, bytes FROM _unsorted_stage WHERE name LIKE 'Memcpy HtoD (Managed, %page fault)'
),
held AS MATERIALIZED (
  SELECT kernel.id AS kernel_id, kernel.dur AS kernel_dur, fault.*
  FROM fault
  ASOF JOIN (SELECT * FROM _unsorted_stage WHERE kind = 'compute') AS kernel ON kernel.ts <= fault.ts
  WHERE fault.ts + fault.dur <= kernel.ts + kernel.dur
)
SELECT
  'resize' AS edit, kernel_id AS id,
  TRY_CAST(kernel_dur - $stalled * (max(ts + dur) - min(ts)) + sum(bytes) / speed AS BIGINT) AS max_dur
FROM held
CROSS JOIN _pinned_speed
GROUP BY kernel_id, kernel_dur, speed
UNION ALL BY NAME
SELECT unnest(['resize', 'hurry']) AS edit, id, 0 AS max_dur, kernel_id AS subject_id FROM held;

SELECT round(speed)::BIGINT AS speed FROM _pinned_speed;
