-- What a Trace Event file holds, and how to capture the rest.

-- Profilers whose GPU work loads only as slices.
CREATE VIEW unread_producer AS
SELECT DISTINCT CASE
  WHEN cat = 'gpu_op' THEN 'Intel''s unitrace; record with torch.profiler'
  ELSE 'the older rocprof; record with `rocprofv3 --runtime-trace -f pftrace`'
END AS words
FROM record
WHERE cat = 'gpu_op' OR (name = 'process_name' AND given_name IN ('CPU HIP API', 'CPU HSA API', 'GPU0'));

CREATE VIEW stats__unread AS
SELECT 'tpext_gpu_work_unread' AS name, count(*) AS value FROM unread_producer;

CREATE VIEW capability AS
WITH found AS (
  SELECT
    count(*) FILTER (prefix(message, 'GPU::ORT::')) > 0 AS has_kernels,
    count(*) FILTER (prefix(name, 'ORT::InferenceSession.')) > 0 AS has_runs,
    count(*) FILTER (given_name IN ('CrRendererMain', 'CrBrowserMain')
      OR contains(cat, 'devtools.timeline')) > 0 AS is_browser,
    (SELECT min(words) FROM unread_producer) AS unread
  FROM record
)
SELECT unnest([
  {name: 'stages', recorded: has_kernels, note: CASE
    WHEN has_kernels THEN NULL
    WHEN unread IS NOT NULL THEN 'tpext does not read the GPU work of ' || unread
    WHEN is_browser THEN 'this trace has no GPU times, as browsers record none; use `tpext record`, or with '
      || 'onnxruntime-web''s default bundle set ort.env.trace = true and record the category devtools.timeline'
    ELSE 'tpext does not know what wrote this Trace Event JSON, so it cannot tell which slices are GPU work; '
      || 'docs/capture/files.md lists the profilers that it knows, and `tpext record` records a page'
  END},
  {name: 'launches', recorded: has_kernels AND has_runs, note: CASE WHEN has_kernels AND has_runs
    THEN 'a whole run stands for the launch; endProfiling() with kernel records names each node'
    ELSE 'use `tpext record`, or set ort.env.trace = true and record the category blink.console' END},
  {name: 'submits', recorded: false, note: 'a browser''s trace does not name a page''s submits; `tpext record` does'},
  {name: 'gpu_waits', recorded: false, note: 'WebGPU has one queue, and no waits between queues'},
  {name: 'host_waits', recorded: false, note: '`tpext record` records them'},
  {name: 'phases', recorded: has_runs, note: CASE WHEN NOT has_runs THEN
    'with onnxruntime-web, set ort.env.trace = true and record the category blink.console' END}
], recursive := true)
FROM found;
