-- What an onnxruntime file holds, and how to capture the rest.

CREATE VIEW capability AS
WITH found AS (
  SELECT
    EXISTS (SELECT 1 FROM gpu_work) AS has_work,
    EXISTS (SELECT 1 FROM gpu_work WHERE backend = 'untimed') AS lacks_starts,
    count(*) FILTER (cat = 'Node') > 0 AS has_nodes,
    count(*) FILTER (cat = 'Session') > 0 AS has_session,
    mode(provider) FILTER (provider <> 'CPUExecutionProvider') AS provider
  FROM host_span
)
SELECT unnest([
  {name: 'stages', recorded: has_work, note: CASE
    WHEN has_work THEN 'copies and clears are not recorded, except by the CUDA provider'
    WHEN provider = 'JsExecutionProvider' THEN 'this profile has only the host side; also save the records of '
      || 'ort.env.webgpu.profiling = {mode: ''default'', ondata}, and load both with --merge'
    WHEN provider = 'WebGpuExecutionProvider' THEN 'nodes ran on WebGPU but were not timed; that takes an adapter '
      || 'with timestamp-query and the built-in provider, as the plugin writes no GPU events'
    WHEN provider IS NULL THEN 'no node in this profile ran on a GPU; create the session with a GPU provider'
    ELSE 'this profile has only the host side; GPU events take a build with profiling for its provider, such as --enable_cuda_profiling'
  END},
  {name: 'launches', recorded: has_nodes AND NOT lacks_starts, note: CASE
    WHEN lacks_starts THEN 'these kernel lines have no start times; use a newer onnxruntime-web, or its ondata records'
    WHEN has_nodes THEN 'a node stands for the launch, and is linked by name and order'
    ELSE 'this file has only the GPU side; also create the session with enableProfiling: true, '
      || 'save what endProfiling() prints, and load both with --merge'
  END},
  {name: 'submits', recorded: false,
    note: 'onnxruntime does not record them, so its batching counts as residual; `tpext record` does'},
  {name: 'gpu_waits', recorded: false, note: 'onnxruntime does not record them'},
  {name: 'host_waits', recorded: false, note: 'onnxruntime does not record them; `tpext record` does'},
  {name: 'phases', recorded: has_session, note: CASE WHEN NOT has_session THEN
    'runs are in the host profile; create the session with enableProfiling: true' END}
], recursive := true)
FROM found;
