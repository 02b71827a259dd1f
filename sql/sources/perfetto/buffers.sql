-- Vulkan's device memory (source 3), from its allocation (operation 1) to its freeing (2). Buffers (4) and
-- images (5) are bound (3, 4) into that memory, so they count only in a process that logs no allocations. Mesa gives
-- them an address and no handle.

CREATE VIEW allocation AS
WITH event AS (
  SELECT * FROM vulkan_memory
  WHERE (source = 3 AND operation IN (1, 2)) OR (source IN (4, 5) AND operation IN (3, 4))
  QUALIFY (source = 3) = bool_or(source = 3) OVER (PARTITION BY machine, pid)
)
SELECT
  packet AS id, coalesce(timestamp, ts) AS ts, operation IN (2, 4) AS is_free,
  CASE WHEN memory_size BETWEEN 0 AND 1::BIGINT << 53 THEN memory_size END AS size,
  {
    machine: machine, pid: pid, device: device, source: source,
    handle: coalesce(object_handle, CASE source WHEN 3 THEN device_memory END, memory_address)
  } AS place
FROM event
WHERE _is_time(coalesce(timestamp, event.ts)) AND (size IS NOT NULL OR is_free);

-- when: vulkan_memory
CREATE VIEW buffer AS
SELECT * EXCLUDE (place), CASE place.source WHEN 3 THEN 'memory' WHEN 4 THEN 'buffer' ELSE 'texture' END AS kind
FROM paired_buffer;

-- when: allocation_life
CREATE VIEW stats__buffers AS
SELECT * FROM unpaired_count;
