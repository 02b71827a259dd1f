-- Tables that tpext 0.1 did not store, worked out from those that it did.

-- Only an onnxruntime profile pays for `args`.
CREATE VIEW _stored_node AS
SELECT * FROM slice WHERE category = 'Node';

-- when: _stored_node
CREATE TABLE slice_role AS
WITH node AS (
  SELECT
    node.id, _node_name(name) AS label,
    _node_role(min(string_value) FILTER (key = 'args.op_name'), min(string_value) FILTER (key = 'args.provider')) AS role
  FROM _stored_node AS node
  LEFT JOIN args USING (arg_set_id)
  GROUP BY node.id, name
)
SELECT id, coalesce(node.role, _role_by_category(category)) AS role, label
FROM slice
LEFT JOIN node USING (id)
WHERE _role_by_category(category) IS NOT NULL
ORDER BY id;

CREATE TABLE slice_role AS
SELECT id, _role_by_category(category) AS role, NULL AS label FROM slice WHERE role IS NOT NULL ORDER BY id;

CREATE TABLE gpu_copy AS
SELECT id, _direction_by_name(name) AS direction, _host_memory_by_name(name) AS host_memory
FROM gpu_render_stage
WHERE kind = 'copy'
ORDER BY id;
