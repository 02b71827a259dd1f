-- kind: concrete
-- effort: setting
-- when: _pattern.releases
-- assume kept = 0 (0 to 0.4): the share of those calls' time that the profiler added
-- summary if is_emptied: Each {unit} gives its memory back to the driver and asks for it again. Remove
--   torch.cuda.empty_cache() from the loop.
-- summary if is_pytorch: Each {unit} gives its memory back to the driver and asks for it again. Remove
--   torch.cuda.empty_cache() from the loop. If there is none, the allocator is short of memory: set
--   PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or use smaller batches.
-- summary: Each {unit} gives its memory back to the driver and asks for it again. Allocate once, or from a pool with
--   {api}MallocAsync.
-- evidence: {count:call} to allocate and free memory, the longest to {example}, took {dur}; without them, {effect}
-- risk: the memory stays reserved, so other processes cannot have it
-- next: host_blocking
--
-- A free also waits for all of the GPU's work.
SELECT 'scale_host' AS edit, site_id, $kept AS scale
FROM _site
WHERE kind = 'span' AND (_is_allocation(name) OR _is_release(name))
UNION ALL BY NAME
SELECT 'drop_wait' AS edit, id, id AS subject_id, ($kept * least(end_ts - ts, 200_000))::BIGINT AS max_dur
FROM _host_call
WHERE is_wait AND _is_release(name);

-- A program that runs once has to allocate.
SELECT bool_or(contains(name, '_cuda_emptyCache')) AS is_emptied
FROM _site
HAVING $count >= 2 * $steps AND ($unit <> 'trace' OR is_emptied);
