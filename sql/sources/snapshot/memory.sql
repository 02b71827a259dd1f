-- Blocks at the sizes that were asked for, what the allocator reserved, and the requests that it could not meet.

-- A block is taken until its free is completed, which waits for the streams that used it.
CREATE TABLE allocation AS
SELECT id, ts, {device: device, address: address} AS place, size, action <> 'alloc' AS is_free
FROM history
WHERE action IN ('alloc', 'free_completed', 'free');

-- Early snapshots give a block no address, but list a segment's blocks in order.
CREATE VIEW last_block AS
SELECT
  id, device, stack_id, coalesce(requested_size, size) AS size,
  coalesce(address, segment_address + sum(size) OVER (PARTITION BY device, segment_address ORDER BY id) - size) AS address
FROM segment_block
QUALIFY prefix(state, 'active') AND coalesce(requested_size, segment_block.size) BETWEEN 0 AND 1::BIGINT << 53;

CREATE VIEW buffer AS
WITH every AS (
  SELECT paired_buffer.* EXCLUDE (place), place.device AS gpu_id, stack_id
  FROM paired_buffer
  LEFT JOIN (SELECT id AS create_seq, stack_id FROM history) AS made USING (create_seq)
  UNION ALL BY NAME
  SELECT id, size, device AS gpu_id, stack_id
  FROM last_block
  ANTI JOIN (SELECT place.device, place.address FROM paired_buffer WHERE destroy_ts IS NULL) AS made
    USING (device, address)
)
SELECT
  every.* EXCLUDE (stack_id), 'block' AS kind, location, stack,
  CASE WHEN create_ts IS NULL AND stack IS NULL THEN '(allocated before the trace)' END AS label
FROM every
LEFT JOIN stack USING (stack_id);

-- when: allocation_life
CREATE VIEW stats__buffers AS
SELECT * FROM unpaired_count;

-- Counted back from the segments that are left at the end.
CREATE VIEW pool AS
WITH change AS (
  SELECT id, ts, device, CASE WHEN action IN ('segment_alloc', 'segment_map') THEN size ELSE -size END AS bytes
  FROM history
  WHERE action IN ('segment_alloc', 'segment_map', 'segment_free', 'segment_unmap')
),
opening AS (
  SELECT device, sum(bytes) AS bytes
  FROM (SELECT device, total_size AS bytes FROM segment UNION ALL SELECT device, -bytes FROM change)
  GROUP BY device
)
SELECT
  ts, id AS seq, device AS gpu_id,
  TRY_CAST(sum(bytes) OVER (PARTITION BY device ORDER BY id NULLS FIRST) AS BIGINT) AS reserved_bytes
FROM (FROM change UNION ALL BY NAME FROM opening);

CREATE VIEW error AS
SELECT
  ts, 'out_of_memory' AS kind, 'PyTorch ran out of GPU memory' AS message, size AS bytes, location, device AS gpu_id,
  id AS seq, device_free AS free_bytes
FROM history
LEFT JOIN stack USING (stack_id)
WHERE action = 'oom';
