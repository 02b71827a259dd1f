-- A stored trace has its public tables at hand, so they stand in for the views of ../model/unsorted.sql.

CREATE VIEW _unsorted_stage AS
SELECT * FROM gpu_render_stage;

CREATE VIEW _unsorted_launch AS
SELECT * FROM host_launch;

CREATE VIEW _unsorted_slice AS
SELECT * FROM slice;

CREATE VIEW _slice_extent AS
SELECT count(*) AS count FROM slice;

CREATE VIEW _unsorted_link AS
SELECT * FROM correlation_edge;

CREATE VIEW _unsorted_role AS
SELECT * FROM slice_role;

CREATE VIEW _queue_kind AS
SELECT * FROM gpu_queue;

CREATE VIEW _launch_thread AS
SELECT id, utid FROM host_launch WHERE false;

CREATE VIEW _overlapping_stage AS
SELECT id FROM _queued_work WHERE lane > 0;
