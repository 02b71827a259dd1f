-- The tables that say more about single slices. An export may lack all of these arguments; roles and directions then
-- come from names, as in any Perfetto trace.

CREATE TABLE exported_detail AS
SELECT slice_id AS id, * EXCLUDE (slice_id)
FROM exported_fact PIVOT (
  max(value) FOR name IN (
    'slice_role', 'label', 'direction', 'host_memory', 'blocks', 'threads', 'multiprocessors', 'location', 'stack',
    'profiler_cost_ns', 'collective', 'process_group', 'group_size', 'collective_bytes',
    'command_workgroups', 'trip_read', 'trip_bytes', 'trip_evidence',
    'group_ranks', 'collective_seq', 'comms_id', 'peer_rank',
    'pipeline', 'pipeline_label', 'pipeline_kind', 'is_async', 'entry_points', 'shader_hash', 'wgsl',
    'command', 'calls', 'command_launch', 'command_pipeline', 'upload', 'upload_bytes', 'upload_buffer',
    'upload_calls', 'repeat_kind', 'repeat_calls',
    'shapes', 'types', 'arguments', 'output_shapes'
  )
);

CREATE VIEW round_trip AS
SELECT own.id, read.id AS read_id, _number(trip_bytes) AS bytes, trip_evidence AS evidence
FROM exported_detail AS own
JOIN numbered_slice AS read ON read.number = trip_read;

CREATE VIEW slice_role AS
SELECT id, coalesce(detail.slice_role, _role_by_category(category)) AS role, label
FROM slice
LEFT JOIN exported_detail AS detail USING (id)
WHERE role IS NOT NULL;

CREATE VIEW copy AS
SELECT
  id, coalesce(direction, _direction_by_name(name)) AS direction,
  coalesce(host_memory, _host_memory_by_name(name)) AS host_memory
FROM stage
LEFT JOIN exported_detail USING (id)
WHERE kind = 'copy';

CREATE VIEW grid AS
SELECT id, _number(blocks) AS blocks, _number(threads) AS threads, _number(multiprocessors) AS multiprocessors
FROM exported_detail
WHERE _number(blocks) IS NOT NULL;

CREATE VIEW operator_shape AS
SELECT id, shapes, types, arguments, output_shapes FROM exported_detail WHERE shapes IS NOT NULL;

CREATE VIEW call_site AS
SELECT id, location, stack FROM exported_detail WHERE coalesce(location, stack) IS NOT NULL;

CREATE VIEW profiler_cost AS
SELECT id, _number(profiler_cost_ns) AS dur FROM exported_detail WHERE _is_duration(dur);

CREATE VIEW collective AS
SELECT
  id, nullif(collective, '') AS name, process_group, _number(group_size) AS group_size,
  _number(collective_bytes) AS bytes, group_ranks, _number(collective_seq) AS seq,
  TRY_CAST(comms_id AS BIGINT) AS comms_id, _number(peer_rank) AS peer_rank
FROM exported_detail
WHERE collective IS NOT NULL;

CREATE VIEW pipeline AS
SELECT
  id, pipeline_label AS label, nullif(pipeline, '') AS name, pipeline_kind AS kind, is_async = 'true' AS is_async, ts, dur,
  entry_points, shader_hash, wgsl, location, stack
FROM exported_detail
JOIN exported_slice USING (id)
WHERE pipeline IS NOT NULL;

CREATE VIEW command AS
SELECT
  own.id, launch.id AS launch_id, command AS kind, _number(calls) AS calls, built.id AS pipeline_id,
  command_workgroups AS workgroups
FROM exported_detail AS own
LEFT JOIN numbered_slice AS launch ON launch.number = command_launch
LEFT JOIN numbered_slice AS built ON built.number = command_pipeline
WHERE command IS NOT NULL;

CREATE VIEW upload AS
SELECT
  id, ts, dur, upload AS name, _number(upload_bytes) AS bytes, _number(upload_buffer) AS buffer_id,
  greatest(_number(upload_calls), 1) AS calls
FROM exported_detail
JOIN exported_slice USING (id)
WHERE upload IS NOT NULL;

CREATE VIEW repeat AS
SELECT id, repeat_kind AS kind, _number(repeat_calls) AS calls FROM exported_detail WHERE repeat_kind IS NOT NULL;
