-- The words of this trace's API, for findings.
CREATE TABLE _terms AS
WITH api AS (
  SELECT
    coalesce(mode(api ORDER BY api), '') AS api, coalesce(bool_or(prefix(op, 'aten::')), false) AS is_pytorch
  FROM host_launch
),
iteration AS (
  SELECT
    replace(min(kind), 'window', 'trace') AS unit,
    CASE unit WHEN 'trace' THEN 'the trace' ELSE 'a ' || unit END AS a_unit, bool_or(is_paced) AS is_paced,
    bool_or(evidence = 'guessed' AND kind <> 'window') AS is_guessed
  FROM _iteration
)
SELECT
  iteration.*, api = 'webgpu' AS is_webgpu,
  CASE WHEN api IN ('webgpu', 'vulkan', 'opengl') THEN 'passes' ELSE 'kernels' END AS stage_noun,
  CASE
    WHEN api = 'onnxruntime'
      THEN 'Turn on graph capture (enableGraphCapture, or enable_cuda_graph), which needs static shapes.'
    WHEN is_pytorch THEN 'Capture them as a graph, with torch.cuda.graph or torch.compile(mode="reduce-overhead").'
    ELSE 'Capture them as a graph, with ' || api || 'StreamBeginCapture.'
  END AS graph_advice,
  CASE
    WHEN is_pytorch THEN 'Use pin_memory=True, and copy with non_blocking=True.'
    WHEN api = 'cuda' THEN 'Allocate it with cudaMallocHost, and copy with cudaMemcpyAsync.'
    WHEN api = 'hip' THEN 'Allocate it with hipHostMalloc, and copy with hipMemcpyAsync.'
    ELSE 'Pin it.'
  END AS pinning_advice
FROM api
CROSS JOIN iteration;
