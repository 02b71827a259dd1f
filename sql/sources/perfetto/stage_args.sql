-- What `gpu_slice` and `args` say about a render stage. As in Perfetto, an absent number is 0.

-- A Vulkan object's debug name holds from when it is given. Types: 6 command buffer, 18 render pass, 24 framebuffer.
CREATE VIEW object_name AS
SELECT object_type, object, object_name AS name, {'ts': coalesce(ts, 0), 'packet': packet} AS since FROM vulkan_name;

CREATE VIEW stage_subpasses AS
SELECT packet, string_agg(word * 64 + bit, ',' ORDER BY word, bit) AS subpasses
FROM (SELECT packet, value, id - min(id) OVER (PARTITION BY packet) AS word FROM subpass_mask)
CROSS JOIN range(64) AS bits(bit)
WHERE (value >> bit) & 1 = 1
GROUP BY packet;

-- when: vulkan_name
CREATE VIEW stage_object_names AS
SELECT stage.id, target.name AS render_target_name, pass.name AS render_pass_name, buffer.name AS command_buffer_name
FROM (SELECT *, {'ts': ts, 'packet': packet} AS moment FROM render_stage) AS stage
ASOF LEFT JOIN (SELECT * FROM object_name WHERE object_type = 24) AS target
  ON target.object = render_target_handle AND target.since <= moment
ASOF LEFT JOIN (SELECT * FROM object_name WHERE object_type = 18) AS pass
  ON pass.object = render_pass_handle AND pass.since <= moment
ASOF LEFT JOIN (SELECT * FROM object_name WHERE object_type = 6) AS buffer
  ON buffer.object = command_buffer_handle AND buffer.since <= moment;

CREATE VIEW stage_object_names AS
SELECT
  NULL::BIGINT AS id, NULL::VARCHAR AS render_target_name, NULL::VARCHAR AS render_pass_name,
  NULL::VARCHAR AS command_buffer_name
WHERE false;

CREATE VIEW categorised_stage AS
SELECT
  *, CASE WHEN stage_iid IS NOT NULL OR name NOT LIKE 'render stage(%' THEN coalesce(category, 0) END AS stage_category
FROM render_stage;

CREATE VIEW stage_detail AS
SELECT
  stage.id, coalesce(context, 0) AS context_id, coalesce(render_target_handle, 0) AS render_target,
  coalesce(render_pass_handle, 0) AS render_pass, coalesce(command_buffer_handle, 0) AS command_buffer,
  coalesce(submission_id, 0) AS submission_id, queue_number & 4294967295 AS hw_queue_id,
  coalesce(process.upid, 0) AS upid,
  names.* EXCLUDE (id), subpasses AS render_subpasses,
  stage_category AS render_stage_category,
  stage_description AS description, 'rp:#' || _unsigned_text(nullif(render_pass_instance_id, 0)) AS correlation_id
FROM categorised_stage AS stage
LEFT JOIN graphics_context AS owner ON owner.generation = stage.generation AND owner.iid = stage.context
LEFT JOIN process_by_pid AS process ON process.pid = _on_machine(stage.machine, coalesce(owner.pid, context_spec_pid))
LEFT JOIN stage_object_names AS names ON names.id = stage.id
LEFT JOIN stage_subpasses ON stage_subpasses.packet = stage.id;

-- when: render_event.event_id
-- local: description, correlation_id
CREATE VIEW gpu_slice AS
SELECT * FROM stage_detail;

-- Later positions win: a stage's description, its kernel, its launch, its extra data, then the fixed keys.
-- when: render_event.event_id
CREATE VIEW arg__stage AS
SELECT 'slice' AS owner, id AS owner_id, 0 AS position, stage_category AS "int render_stage_category"
FROM categorised_stage
WHERE stage_category IS NOT NULL;

-- when: stage_shape.stage_description, render_event.render_pass_instance_id, stage_extra
CREATE VIEW arg__stage_text AS
SELECT 'slice' AS owner, * FROM (
  SELECT
    id AS owner_id, unnest([1, 3000000]) AS position, unnest(['description', 'correlation_id']) AS key,
    unnest([description, correlation_id]) AS string_value
  FROM stage_detail
  WHERE coalesce(description, correlation_id) IS NOT NULL
) WHERE string_value IS NOT NULL
UNION ALL
SELECT 'slice', packet, 4000000 + id, name, value FROM stage_extra WHERE packet IN (SELECT packet FROM stage_event);

-- when: render_event.event_id
CREATE VIEW arg__stage_fixed AS
SELECT
  'slice' AS owner, id AS owner_id, 9000000000 AS position, context_id AS "uint context_id",
  render_target AS "uint render_target", render_target_name AS "string render_target_name",
  render_pass AS "uint render_pass", render_pass_name AS "string render_pass_name",
  render_subpasses AS "string render_subpasses", command_buffer AS "uint command_buffer",
  command_buffer_name AS "string command_buffer_name", submission_id AS "int submission_id",
  hw_queue_id AS "uint hw_queue_id", upid AS "int upid"
FROM stage_detail;

-- when: render_event.event_id
CREATE VIEW grid AS
SELECT
  packet AS id, try(grid_size_x * coalesce(grid_size_y, 1) * coalesce(grid_size_z, 1)) AS blocks,
  try(workgroup_size_x * coalesce(workgroup_size_y, 1) * coalesce(workgroup_size_z, 1)) AS threads
FROM compute_launch
WHERE blocks > 0 AND packet IN (SELECT id FROM valid_stage)
QUALIFY compute_launch.id = max(compute_launch.id) OVER (PARTITION BY packet);

CREATE VIEW stage_kernel AS
SELECT stage.packet AS stage_id, stage.generation, kernel.id AS kernel_id, kernel.name, demangled_name, arch
FROM stage_event AS stage
JOIN (SELECT * FROM compute_kernel QUALIFY row_number() OVER (PARTITION BY generation, iid ORDER BY id) = 1) AS kernel
  ON kernel.generation = stage.generation AND kernel.iid = stage.kernel_iid;

-- when: render_event.event_id
CREATE VIEW arg__compute AS
WITH extra AS (
  SELECT stage_id, generation, 100 AS base, arg.*
  FROM stage_kernel
  JOIN compute_arg AS arg ON arg.tag = 5 AND arg.parent = kernel_id
  UNION ALL
  SELECT stage.packet, generation, 2000000, arg.*
  FROM stage_event AS stage
  JOIN compute_arg AS arg ON arg.tag = 3 AND arg.packet = stage.packet
),
every AS (
  SELECT
    stage_id, unnest([2, 3, 4]) AS position, unnest(['kernel_name', 'kernel_demangled_name', 'arch']) AS key,
    unnest([name, demangled_name, arch]) AS string_value
  FROM stage_kernel
  UNION ALL BY NAME
  SELECT
    packet AS stage_id, 1000000 + unnest(range(6)) AS position, 'uint' AS value_type,
    'launch.' || unnest(['grid_size.x', 'grid_size.y', 'grid_size.z', 'workgroup_size.x', 'workgroup_size.y',
      'workgroup_size.z']) AS key,
    unnest([grid_size_x, grid_size_y, grid_size_z, workgroup_size_x, workgroup_size_y, workgroup_size_z]) AS int_value
  FROM compute_launch
  UNION ALL BY NAME
  SELECT
    stage_id, base + extra.id - min(extra.id) OVER (PARTITION BY stage_id, base) AS position,
    coalesce(interned.text, extra.name) AS key,
    coalesce(int_value, uint_value) AS int_value, double_value AS real_value,
    coalesce(string_value, interned_value.text) AS string_value,
    CASE WHEN uint_value IS NOT NULL THEN 'uint' END AS value_type
  FROM extra
  LEFT JOIN other_text AS interned
    ON interned.generation = extra.generation AND interned.tag = 1001 AND interned.iid = name_iid
  LEFT JOIN other_text AS interned_value
    ON interned_value.generation = extra.generation AND interned_value.tag = 29
    AND interned_value.iid = string_value_iid
)
SELECT 'slice' AS owner, stage_id AS owner_id, * EXCLUDE (stage_id)
FROM every
WHERE int_value IS NOT NULL OR real_value IS NOT NULL OR string_value IS NOT NULL;
