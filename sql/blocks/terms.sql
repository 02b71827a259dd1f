-- What kind of program this is, and its words. Advice reads each column as a placeholder or a condition.
CREATE TABLE _terms AS
WITH launch AS (
  SELECT api, sum(count) AS count, bool_or(prefix(op, 'aten::')) AS is_pytorch,
    bool_or(contains(name, 'GraphLaunch')) AS runs_graph
  FROM _site
  WHERE kind = 'launch'
  GROUP BY api
),
program AS (
  SELECT
    coalesce(first(api ORDER BY api IS NULL, count DESC, api), '') AS api, count(*) > 0 AS has_launches,
    coalesce(bool_or(is_pytorch), false) AS is_pytorch, coalesce(bool_or(runs_graph), false) AS runs_graph,
    coalesce(bool_or(api IN ('cuda', 'hip', 'onnxruntime')), false) AS has_graphs
  FROM launch
),
iteration AS (
  SELECT
    replace(min(kind), 'window', 'trace') AS unit,
    CASE unit WHEN 'trace' THEN 'the trace' ELSE 'a ' || unit END AS a_unit, bool_or(is_paced) AS is_paced,
    bool_or(evidence = 'guessed' AND kind <> 'window') AS is_guessed
  FROM _iteration
)
SELECT
  iteration.*, api, has_launches, is_pytorch, has_graphs, api = 'webgpu' AS is_webgpu, api = 'cuda' AS is_cuda,
  api = 'hip' AS is_hip, api = 'onnxruntime' AS is_onnxruntime,
  EXISTS (SELECT 1 FROM _onnxruntime_web) AS is_onnxruntime_web,
  runs_graph OR most_stages >= 16 AS runs_graph,  -- one launch of many stages is a graph's
  CASE WHEN api IN ('webgpu', 'vulkan', 'opengl') THEN 'passes' ELSE 'kernels' END AS stage_noun,
  (SELECT coalesce(sum(count), 0)::BIGINT FROM _site WHERE kind = 'stage') AS stage_count,
  EXISTS (SELECT 1 FROM _site WHERE role = 'python') AS has_python_frames,
  facts.* EXCLUDE (most_stages)
FROM program
CROSS JOIN iteration
CROSS JOIN _graph_facts AS facts;
