-- onnxruntime's nodes that ran on the CPU in a session that uses a GPU, and the copy nodes that it put around them.
-- Only such a profile pays for `args`.

CREATE VIEW _node_beside_gpu AS
SELECT * FROM slice WHERE category = 'Node' AND EXISTS (SELECT 1 FROM gpu_render_stage);

-- when: _node_beside_gpu
CREATE TABLE _fallback_node AS
SELECT
  regexp_replace(name, '_kernel_time$', '') AS name, ts, greatest(dur, 0) AS dur,
  bool_or(key = 'args.op_name') AS is_copy
FROM _node_beside_gpu
JOIN args USING (arg_set_id)
WHERE (key = 'args.provider' AND string_value = 'CPUExecutionProvider')
  OR (key = 'args.op_name' AND string_value IN ('MemcpyToHost', 'MemcpyFromHost'))
GROUP BY arg_set_id, name, ts, dur;

CREATE VIEW _fallback_node AS
SELECT '' AS name, 0 AS ts, 0 AS dur, false AS is_copy WHERE false;
