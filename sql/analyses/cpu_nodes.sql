-- question: Which nodes of an onnxruntime model run on the CPU, and not on the GPU?
-- row: one node, longest first
-- needs: stages
-- column node (name): its name in the model
-- column kind: fallback, or copy for a node that onnxruntime adds to move a fallback's data
-- column calls (count): how often it ran
-- column dur (ns): its total time
-- column p50 (ns): its median time
-- limit: only onnxruntime's own profile names nodes: set enableProfiling, or in Python enable_profiling
-- limit: onnxruntime keeps nodes that compute shapes on the CPU by design; they need no copy, and cost little
SELECT
  name AS node, CASE WHEN is_copy THEN 'copy' ELSE 'fallback' END AS kind, count(*) AS calls,
  TRY_CAST(sum(dur) AS BIGINT) AS dur, quantile_disc(dur, 0.5) AS p50
FROM _fallback_node AS node
ASOF JOIN _window ON _window.ts <= node.ts
WHERE node.ts < _window.end_ts
GROUP BY name, is_copy
ORDER BY dur DESC, node;
