-- For each host slice on the critical path: the pipeline build or the outermost operator around it, or else the
-- innermost slice that is no API call. Only numbers are aggregated, as DuckDB cannot spill text from there.
-- native: gather
WITH on_host AS (
  SELECT slice_id AS id FROM _path_link WHERE kind = 'host'
)
SELECT
  id, arg_max(frame_id, depth) FILTER (role = 'compile') AS pipeline_id,
  arg_min(frame_id, depth) FILTER (_is_operator(role)) AS operator_id,
  arg_max(frame_id, depth + CASE WHEN role = 'api_call' THEN 0 ELSE 1::BIGINT << 40 END) AS host_id
FROM _stacks_of('on_host')
WHERE frame_id NOT IN (SELECT id FROM phase WHERE kind <> 'mark')
GROUP BY id;
