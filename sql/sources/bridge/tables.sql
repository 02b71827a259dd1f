-- Perfetto's own tables, as trace_processor has them. Its ids are kept, but for those of arg sets.

-- local: arg_set_id
CREATE VIEW slice AS
SELECT * FROM their_slice;

-- local: ts, dur, track_id, category, name, depth, parent_id, arg_set_id, frame_id
CREATE VIEW gpu_slice AS
SELECT * FROM their_gpu_slice;

-- local: id, end_ts, is_main_thread, arg_set_id
CREATE VIEW thread AS
SELECT * FROM their_thread;

-- local: id, end_ts, android_appid, android_user_id, arg_set_id
CREATE VIEW process AS
SELECT * FROM their_process;

-- local: id, arg_set_id
CREATE VIEW gpu AS
SELECT * FROM their_gpu;

-- local: arg_set_id
CREATE VIEW flow AS
SELECT * FROM their_flow;

-- local: id, arg_set_id
CREATE VIEW counter AS
SELECT *, id AS position FROM their_counter;

-- local: id
CREATE VIEW gpu_counter_group AS
SELECT *, id AS position FROM their_gpu_counter_group;

-- local: id
CREATE VIEW gpu_context AS
SELECT * FROM their_gpu_context;

-- local: id
CREATE VIEW clock_snapshot AS
SELECT * FROM their_clock_snapshot;

-- local: id, machine_id, trace_id
CREATE VIEW metadata AS
SELECT * FROM their_metadata;

CREATE VIEW stats__processor AS
SELECT * FROM counted;

-- local: dimension_arg_set_id, source_arg_set_id
CREATE TABLE track AS
WITH owner AS (
  SELECT * FROM their_thread_track
  UNION ALL BY NAME SELECT * FROM their_process_track
  UNION ALL BY NAME SELECT * FROM their_thread_counter_track
  UNION ALL BY NAME SELECT * FROM their_process_counter_track
),
owned AS (
  SELECT id, any_value(utid) AS utid, any_value(upid) AS upid FROM owner GROUP BY id
),
on_gpu AS (
  SELECT arg_set_id AS dimension_arg_set_id, int_value AS ugpu FROM their_args WHERE key = 'ugpu'
)
SELECT
  their_track.*, owned.utid, owned.upid, on_gpu.ugpu, counting.id IS NOT NULL AS is_counter, counting.unit,
  coalesce(counting.description, their_gpu_track.description) AS description
FROM their_track
LEFT JOIN owned USING (id)
LEFT JOIN their_counter_track AS counting USING (id)
LEFT JOIN their_gpu_track USING (id)
LEFT JOIN on_gpu USING (dimension_arg_set_id);

-- trace_processor shares one set among owners with equal args. Here each has its own.
-- local: id, arg_set_id
CREATE VIEW arg AS
WITH holder AS (
  SELECT 'slice' AS owner, id AS owner_id, arg_set_id FROM their_slice
  UNION ALL SELECT 'track', id, source_arg_set_id FROM their_track
  UNION ALL SELECT 'dimension', id, dimension_arg_set_id FROM their_track
  UNION ALL SELECT 'thread', utid, arg_set_id FROM their_thread
  UNION ALL SELECT 'process', upid, arg_set_id FROM their_process
  UNION ALL SELECT 'gpu', ugpu, arg_set_id FROM their_gpu
  UNION ALL SELECT 'flow', id, arg_set_id FROM their_flow
)
SELECT owner, owner_id, their_args.*, their_args.id AS position
FROM holder
JOIN their_args USING (arg_set_id);
