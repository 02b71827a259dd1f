-- Kernels, copies, fills and whole graphs, for ../mixins/stream_work/.

-- A process numbers the GPUs that it may see from 0, so two processes' numbers need not agree.
CREATE VIEW visible_gpu AS
SELECT upid, cudaId AS deviceId, min(gpuId) AS gpu FROM device_row JOIN process USING (pid) GROUP BY upid, cudaId;

-- Older exports have no such table, and give the GPU's CUDA number beside its name.
CREATE VIEW device AS
SELECT
  CASE WHEN EXISTS (SELECT 1 FROM device_row) THEN gpuId ELSE coalesce(cuDevice, gpuId) END AS gpu,
  min(name) AS name, min(smCount) AS multiprocessors
FROM gpu_row
GROUP BY 1;

CREATE MACRO _cuda_memory(kind) AS coalesce(
  MAP {0: 'Pageable', 1: 'Pinned', 2: 'Device', 3: 'Array', 4: 'Managed', 5: 'Device Static',
    6: 'Managed Static'}[kind],
  'Unknown'
);

-- Why the driver moved pages of unified memory. After a fault it also fetches the pages nearby.
CREATE MACRO _migration_cause(cause) AS
MAP {1: 'prefetch', 2: 'page fault', 3: 'near a page fault', 4: 'eviction', 5: 'frequent access'}[cause];

-- The export does not name copies and fills. They get the names that PyTorch's profiler gives them.
CREATE TABLE work_shape AS
SELECT
  shape, upid AS process, coalesce(gpu, deviceId, 0) AS device,
  CASE WHEN origin IN ('copy', 'fill') THEN origin ELSE 'compute' END AS kind,
  CASE origin
    WHEN 'kernel' THEN value
    WHEN 'graph' THEN concat_ws(' ', 'CUDA graph', graphId)
    WHEN 'fill' THEN 'Memset (Device)'
    ELSE concat(
      'Memcpy ',
      MAP {1: 'HtoD ', 2: 'DtoH ', 3: 'HtoA ', 4: 'AtoH ', 5: 'AtoA ', 6: 'AtoD ', 7: 'DtoA ', 8: 'DtoD ', 9: 'HtoH ',
        10: 'PtoP ', 11: 'HtoD ', 12: 'DtoH ', 13: 'DtoD '}[copyKind],
      '(', CASE
        WHEN copyKind IN (11, 12, 13) THEN concat_ws(', ', 'Managed', _migration_cause(migrationCause))
        ELSE _cuda_memory(srcKind) || ' -> ' || _cuda_memory(dstKind)
      END, ')'
    )
  END AS name
FROM work_sample
JOIN process ON process.key = _process_of(globalPid)
LEFT JOIN visible_gpu USING (upid, deviceId)
LEFT JOIN string ON string_id = coalesce(demangledName, shortName);

CREATE VIEW gpu_work AS
SELECT
  id * 4 + 2 AS id, ts, end_ts - ts AS dur, process, nullif(correlationId, 0) AS correlation, device,
  coalesce(streamId, 0) AS stream, bytes, try(gridX * gridY * gridZ) AS blocks,
  try(blockX * blockY * blockZ) AS threads, kind, name
FROM work_row
JOIN work_shape USING (shape)
WHERE _is_span(ts, end_ts);

CREATE VIEW work_or_call AS
SELECT * FROM gpu_work
UNION ALL BY NAME
SELECT id, ts, dur, name, 'call' AS kind, upid AS process, correlation, utid AS tid FROM cuda_call;

-- For few rows, planning the view for each of its readers costs more than storing it.
-- when: short_export
CREATE TABLE activity AS
SELECT * FROM work_or_call;

CREATE VIEW activity AS
SELECT * FROM work_or_call;

-- when: named_range.is_operator
CREATE VIEW launch AS
SELECT launcher.id, launcher.ts, launcher.dur, launcher.name, 'cuda' AS api, tid AS utid, scope_name AS op
FROM launcher
JOIN nested USING (id);

CREATE VIEW launch AS
SELECT id, ts, dur, name, 'cuda' AS api, tid AS utid FROM launcher;

CREATE VIEW grid AS
SELECT id, blocks, threads, multiprocessors
FROM gpu_work
LEFT JOIN device ON device.gpu = gpu_work.device
WHERE blocks > 0;

CREATE VIEW arg__work AS
SELECT * FROM (
  SELECT
    'slice' AS owner, id AS owner_id, unnest(range(4)) AS position,
    unnest(['args.correlation', 'args.device', 'args.stream', 'args.bytes']) AS key,
    unnest([correlation, device, stream, bytes]) AS int_value
  FROM gpu_work
) WHERE int_value IS NOT NULL;
