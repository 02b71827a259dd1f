-- The largest public tables, in no order and without their rarer columns. What reads one once saves building it.

CREATE VIEW _unsorted_stage AS
SELECT id, queue_id, ts, raw_ts, dur, name, kind, bytes, clock_id FROM _stage;

CREATE VIEW _unsorted_launch AS
SELECT id, ts, dur, name, api, op, utid FROM staged.launch;

-- The threads of those that do not name their own.
CREATE VIEW _launch_thread AS
SELECT id, utid FROM staged.launch_thread;

CREATE VIEW _unsorted_slice AS
SELECT id, ts, dur, track_id, name, category, depth, parent_id, _arg_set('slice', id) AS arg_set_id
FROM _aligned_slice;

CREATE TABLE _slice_extent AS
SELECT count(*) AS count, min(ts) AS ts, max(ts + greatest(dur, 0)) AS end_ts FROM _aligned_slice;

CREATE VIEW _unsorted_link AS
SELECT * FROM staged.link;

CREATE VIEW _unsorted_role AS
SELECT * FROM staged.slice_role;

CREATE TABLE _queue_kind AS
SELECT id, kind, ugpu FROM staged.queue;

-- Stages that start while another runs on their queue. Without any, none nest.
CREATE VIEW _overlapping_stage AS
SELECT id FROM _timeline WHERE lane > 0;

-- Two of the graph's inputs are at hand already.
-- native: join
CREATE TABLE _graph_stage AS
SELECT stage.* FROM _placed_stage AS stage;

-- native: join
CREATE TABLE _graph_launch AS
SELECT launch.* FROM _placed_launch AS launch;
