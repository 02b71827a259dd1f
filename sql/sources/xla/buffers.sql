-- Blocks of XLA's allocators. Those named GPU_N_... hold device memory.

CREATE TABLE allocation AS
SELECT
  id, ts, name = 'MemoryDeallocation' AS is_free, allocation_bytes AS size,
  try(bytes_allocated + CASE WHEN is_free THEN size ELSE -size END) AS allocated_before,
  {device: try_cast(regexp_extract(allocator_name, '^GPU_(\d+)_', 1) AS BIGINT), address: addr} AS place
FROM xla_event
WHERE name IN ('MemoryAllocation', 'MemoryDeallocation') AND regexp_matches(allocator_name, '^GPU_\d+_')
  AND allocation_bytes BETWEEN 0 AND 1::BIGINT << 53;

-- when: allocation
CREATE VIEW buffer AS
SELECT * EXCLUDE (place), 'block' AS kind, place.device AS gpu_id FROM paired_buffer;

-- when: allocation
CREATE VIEW buffer__before AS
SELECT * FROM block_before;

-- when: allocation_life
CREATE VIEW stats__buffers AS
SELECT * FROM unpaired_count;
