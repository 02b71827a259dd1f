-- The tables that say more about single slices, as arguments. sql/sources/export/details.sql reads them back.
-- param with_args = true: write the source's own arguments, and with them stacks and shaders
WITH listed AS (
  SELECT id, ['slice_role', 'label'] AS names, [role, label] AS texts FROM slice_role
  UNION ALL
  SELECT id, ['direction', 'host_memory'], [direction, host_memory] FROM gpu_copy
  UNION ALL
  SELECT id, ['blocks', 'threads', 'multiprocessors'], [blocks, threads, multiprocessors]::VARCHAR[] FROM gpu_grid
  UNION ALL
  SELECT id, ['location', 'stack'], [location, CASE WHEN $with_args THEN stack END] FROM call_site
  UNION ALL
  SELECT id, ['profiler_cost_ns'], [dur::VARCHAR] FROM profiler_cost
  UNION ALL
  SELECT
    id, ['collective', 'process_group', 'group_size', 'collective_bytes'],
    [coalesce(name, ''), process_group, group_size::VARCHAR, bytes::VARCHAR]
  FROM gpu_collective
  UNION ALL
  SELECT
    id, ['pipeline', 'pipeline_label', 'pipeline_kind', 'is_async', 'entry_points', 'shader_hash', 'wgsl'],
    [coalesce(name, ''), label, kind, is_async::VARCHAR, entry_points, shader_hash, CASE WHEN $with_args THEN wgsl END]
  FROM gpu_pipeline
  UNION ALL
  SELECT
    command.id, ['command', 'calls', 'command_launch', 'command_pipeline'],
    [kind, calls::VARCHAR, launch.number::VARCHAR, pipeline.number::VARCHAR]
  FROM gpu_command AS command
  LEFT JOIN kept_slice AS launch ON launch.id = launch_id
  LEFT JOIN kept_slice AS pipeline ON pipeline.id = pipeline_id
  UNION ALL
  SELECT upload.id, ['upload', 'upload_bytes', 'upload_buffer'], [name, bytes::VARCHAR, buffer.number::VARCHAR]
  FROM gpu_upload AS upload
  LEFT JOIN kept_buffer AS buffer ON buffer.id = buffer_id
)
SELECT number, is_stage, 'tpext_' || listed.name AS name, value
FROM (SELECT id, unnest(names) AS name, unnest(texts) AS value FROM listed) AS listed
JOIN kept_slice USING (id)
WHERE value IS NOT NULL;
