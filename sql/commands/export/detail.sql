-- The tables that say more about single slices: an argument for each column. sql/sources/export/details.sql reads them.
-- param with_args = true: write the source's own arguments, and with them stacks and shaders
-- native: sort
WITH listed AS (
  SELECT id, 0 AS part, role AS slice_role, label FROM slice_role
  UNION ALL BY NAME
  SELECT id, 1 AS part, direction, host_memory FROM gpu_copy
  UNION ALL BY NAME
  SELECT id, 2 AS part, blocks, threads, multiprocessors FROM gpu_grid
  UNION ALL BY NAME
  SELECT id, 3 AS part, location, CASE WHEN $with_args THEN stack END AS stack FROM call_site
  UNION ALL BY NAME
  SELECT id, 4 AS part, dur AS profiler_cost_ns FROM profiler_cost
  UNION ALL BY NAME
  SELECT
    id, 5 AS part, coalesce(name, '') AS collective, process_group, group_size, bytes AS collective_bytes, group_ranks,
    seq AS collective_seq, comms_id::VARCHAR AS comms_id, peer_rank
  FROM gpu_collective
  UNION ALL BY NAME
  SELECT
    id, 6 AS part, coalesce(name, '') AS pipeline, label AS pipeline_label, kind AS pipeline_kind,
    is_async::VARCHAR AS is_async, entry_points, shader_hash, CASE WHEN $with_args THEN wgsl END AS wgsl
  FROM gpu_pipeline
  UNION ALL BY NAME
  SELECT trip.id, 11 AS part, read.number AS trip_read, bytes AS trip_bytes, evidence AS trip_evidence
  FROM gpu_round_trip AS trip
  JOIN kept_slice AS read ON read.id = read_id
  UNION ALL BY NAME
  SELECT
    command.id, 7 AS part, kind AS command, calls, launch.number AS command_launch, pipeline.number AS command_pipeline,
    workgroups AS command_workgroups
  FROM gpu_command AS command
  LEFT JOIN kept_slice AS launch ON launch.id = launch_id
  LEFT JOIN kept_slice AS pipeline ON pipeline.id = pipeline_id
  UNION ALL BY NAME
  SELECT
    upload.id, 8 AS part, name AS upload, bytes AS upload_bytes, buffer.number AS upload_buffer,
    nullif(calls, 1) AS upload_calls
  FROM gpu_upload AS upload
  LEFT JOIN kept_buffer AS buffer ON buffer.id = buffer_id
  UNION ALL BY NAME
  SELECT id, 9 AS part, shapes, types, arguments, output_shapes FROM operator_shape WHERE $with_args
  UNION ALL BY NAME
  SELECT id, 10 AS part, kind AS repeat_kind, calls AS repeat_calls FROM gpu_repeat
)
SELECT number AS _number, part AS _part, listed.* EXCLUDE (id, part) FROM listed JOIN kept_slice USING (id);
