-- question: When GPU memory ran out, what was asked for, and what held the rest?
-- row: one part of that GPU's memory at the last allocation that failed; what was alive has a row for each line of code
-- needs: buffers
-- column part: asked for, free on the device, reserved but unusable, or alive
-- column bytes (bytes): its size
-- column share (share): of what the allocator had reserved, or else of what was alive
-- column buffers (count): how many buffers
-- column location (text): the user's line of code that asked for them
-- column made_by (name): their label or allocating operator
-- column ts (ns): when the allocation failed
-- minor: ts, made_by
-- limit: a program may catch a failure and go on; `--to` chooses an earlier one
-- limit: unusable memory is gaps too small for the request, padding, and the pools of other streams and of CUDA graphs
-- limit: PyTorch's backward pass has no Python stack, so what it allocates has no line
WITH shortage AS MATERIALIZED (SELECT * FROM _shortage),
part AS (
  SELECT unnest([
    {position: 1, part: 'asked for', bytes: bytes, buffers: 1, location: location},
    {position: 2, part: 'free on the device', bytes: free_bytes, buffers: NULL, location: NULL},
    {position: 3, part: 'reserved but unusable', bytes: reserved_bytes - live_bytes, buffers: NULL, location: NULL}
  ], recursive := true)
  FROM shortage
  UNION ALL BY NAME
  SELECT 4 AS position, 'alive' AS part, sum(size) AS bytes, count(*) AS buffers, buffer.location, made_by
  FROM _buffer AS buffer
  JOIN shortage ON made <= moment AND coalesce(freed > moment, true) AND coalesce(buffer.gpu_id = shortage.gpu_id, true)
  GROUP BY buffer.location, made_by
)
SELECT
  part.part, TRY_CAST(part.bytes AS BIGINT) AS bytes,
  CASE WHEN position > 2 THEN part.bytes / nullif(coalesce(reserved_bytes, live_bytes), 0) END AS share,
  buffers::BIGINT AS buffers, part.location, made_by, ts
FROM part
CROSS JOIN shortage
WHERE part.bytes IS NOT NULL OR position = 1
ORDER BY position, part.bytes DESC, part.location, made_by;
