-- What CUDA allocated and freed on a GPU. The kinds 0 and 1 are the host's memory.

CREATE VIEW allocation AS
SELECT
  id * 4 + 3 AS id, ts, memoryOperationType = 1 AS is_free,
  CASE WHEN bytes BETWEEN 0 AND 1::BIGINT << 53 THEN bytes END AS size,
  {process: globalPid, device: coalesce(gpu, deviceId), address: address} AS place
FROM memory_row
LEFT JOIN process ON process.key = _process_of(globalPid)
LEFT JOIN visible_gpu USING (upid, deviceId)
WHERE memKind >= 2 AND _is_time(ts) AND (size IS NOT NULL OR is_free);

-- when: memory_row
CREATE VIEW buffer AS
SELECT * EXCLUDE (place), 'memory' AS kind, place.device AS gpu_id FROM paired_buffer;

-- when: allocation_life
CREATE VIEW stats__buffers AS
SELECT * FROM unpaired_count;
