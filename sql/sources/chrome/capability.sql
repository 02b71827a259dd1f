-- What a Trace Event file holds, and how to capture the rest.

CREATE VIEW capability AS
WITH found AS (
  SELECT
    count(*) FILTER (prefix(message, 'GPU::ORT::')) > 0 AS has_kernels,
    count(*) FILTER (prefix(name, 'ORT::InferenceSession.')) > 0 AS has_runs
  FROM record
)
SELECT unnest([
  {name: 'stages', recorded: has_kernels, note: CASE WHEN NOT has_kernels THEN
    'this trace has no GPU times, as browsers record none; use `tpext record`, or with onnxruntime-web''s '
      || 'default bundle set ort.env.trace = true and record the category devtools.timeline' END},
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
