-- Vulkan's device memory (source 3), from its allocation (operation 1) to its freeing (2). Buffers (4) and
-- images (5) are bound (3, 4) into that memory, so they count only in a trace that lacks the allocations.

CREATE VIEW allocation AS
WITH event AS (
  SELECT * FROM vulkan_memory
  WHERE (source = 3 AND operation IN (1, 2)) OR (source IN (4, 5) AND operation IN (3, 4))
  QUALIFY (source = 3) = bool_or(source = 3) OVER ()
)
SELECT
  packet AS id, coalesce(timestamp, ts) AS ts, operation IN (2, 4) AS is_free,
  CASE WHEN memory_size BETWEEN 0 AND 1::BIGINT << 53 THEN memory_size END AS size,
  {
    machine: machine, pid: pid, device: device, source: source,
    handle: CASE source WHEN 3 THEN coalesce(object_handle, device_memory, memory_address) ELSE object_handle END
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
