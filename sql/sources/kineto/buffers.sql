-- Blocks of PyTorch's GPU allocator, from its `[memory]` events. Device type 0 is the CPU.

-- Early traces give no address. There a free is taken to end the latest block of its size, which keeps all totals
-- right.
CREATE TABLE allocation AS
WITH block AS (
  SELECT
    id, ts, utid, coalesce(memory_device_id, 0) AS device, memory_address AS address, abs(memory_bytes) AS size,
    memory_bytes < 0 AS is_free, try(memory_allocated - memory_bytes) AS allocated_before
  FROM thread_event
  WHERE name = '[memory]' AND memory_device_type <> 0
    AND memory_bytes <> 0 AND memory_bytes BETWEEN -(1::BIGINT << 53) AND 1::BIGINT << 53
)
SELECT *, {
  device: device, address: address,
  size: CASE WHEN address IS NULL THEN size END,
  height: CASE WHEN address IS NULL THEN
    is_free::INTEGER + sum(CASE WHEN is_free THEN -1 ELSE 1 END)
      OVER (PARTITION BY device, address, size ORDER BY ts, id)
  END
} AS place
FROM block;

CREATE VIEW thread_operator AS
SELECT operator.*, utid FROM operator JOIN thread_event USING (id);

-- Nearly every block is taken inside one of these helpers, so the operator that called the helper says more.
-- native: nest
CREATE TABLE allocating_stack AS
SELECT id, utid AS track, ts, 2 AS kind, dur, -dur AS tie, name, true AS is_scope, false AS is_helper
FROM thread_operator
WHERE NOT regexp_matches(name, '^aten::(new_)?(empty|resize_)')
UNION ALL
SELECT id, -utid - 1, ts, 2, dur, -dur, name, true, true FROM thread_operator
UNION ALL
SELECT id, unnest([utid, -utid - 1]), ts, 2, 0, 1, NULL, false, unnest([false, true]) FROM allocation WHERE NOT is_free;

-- when: record.memory_bytes
CREATE VIEW buffer AS
WITH maker AS (
  SELECT id, arg_min(scope_name, is_helper::INTEGER) AS op FROM allocating_stack WHERE name IS NULL GROUP BY id
)
SELECT paired_buffer.* EXCLUDE (place), 'block' AS kind, place.device AS gpu_id, op
FROM paired_buffer
LEFT JOIN maker USING (id);

-- when: record.memory_bytes
CREATE VIEW buffer__before AS
SELECT * FROM block_before;

-- What was reserved before the first event is not stated, and is taken to be the same.
-- when: record.memory_reserved
CREATE VIEW pool AS
WITH level AS (
  SELECT ts, id, coalesce(memory_device_id, 0) AS gpu_id, memory_reserved AS reserved_bytes
  FROM record
  WHERE name IN ('[memory]', '[OutOfMemory]') AND memory_device_type <> 0 AND _is_time(ts) AND memory_reserved >= 0
)
SELECT
  CASE WHEN row_number() OVER so_far > 1 THEN ts END AS ts, CASE WHEN row_number() OVER so_far > 1 THEN id END AS seq,
  gpu_id, reserved_bytes
FROM level
WINDOW so_far AS (PARTITION BY gpu_id ORDER BY level.ts, id)
QUALIFY reserved_bytes IS DISTINCT FROM lag(reserved_bytes) OVER so_far;

-- when: allocation_life
CREATE VIEW stats__buffers AS
SELECT * FROM unpaired_count
UNION ALL
SELECT 'tpext_buffer_paired_by_size', count(*) FROM allocation WHERE address IS NULL AND is_free;

CREATE VIEW capability__buffers AS
SELECT 'buffers' AS name, count(*) > 0 AS recorded, CASE count(*)
  WHEN 0 THEN 'profile with profile_memory=True'
  ELSE 'blocks of PyTorch''s allocator, which reserves more than it hands out'
END AS note
FROM record
WHERE memory_device_type <> 0;
