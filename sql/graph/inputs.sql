-- What the native core builds the graph from. Each step `_graph_NAME` is its input NAME, and may come in any order.

-- `process` numbers the processes from 1, and is 0 for an unknown one.
CREATE VIEW _graph_thread AS
SELECT utid, CASE WHEN upid IS NULL THEN 0 ELSE dense_rank() OVER (ORDER BY upid) END AS process FROM thread;

CREATE VIEW _graph_track AS
SELECT id, utid FROM thread_track;

-- Queues of an unknown GPU count as one GPU.
CREATE VIEW _graph_queue AS
SELECT id, coalesce(ugpu, -1) AS ugpu FROM _queue_kind;

-- `slack` is how much later than their times the clock's stages may have run.
CREATE VIEW _graph_clock AS
SELECT id, status, try(upper_ns - offset_ns) AS slack FROM clock_alignment;

CREATE VIEW _graph_stage AS
SELECT id, queue_id, ts, dur, name, kind, clock_id FROM _unsorted_stage;

-- when: _nesting_stage
CREATE VIEW _graph_part AS
SELECT id, parent_id FROM _stage_stack WHERE parent_id IS NOT NULL;

-- when: gpu_copy
CREATE VIEW _graph_copy AS
SELECT id, direction, host_memory, bytes FROM _copy;

-- when: gpu_grid
CREATE VIEW _graph_grid AS
SELECT id, coalesce(blocks > multiprocessors // 2, true) AS fills_gpu FROM gpu_grid WHERE multiprocessors IS NOT NULL;

-- when: _communication_name
CREATE VIEW _graph_collective AS
SELECT name FROM _communication_name;

CREATE VIEW _graph_slice AS
SELECT id, track_id, ts, dur, name, depth, parent_id
FROM _unsorted_slice
WHERE track_id NOT IN (SELECT id FROM gpu_track WHERE type = 'gpu_render_stage');

CREATE VIEW _graph_role AS
SELECT id, role FROM _unsorted_role;

-- when: phase
CREATE VIEW _graph_phase AS
SELECT id, kind FROM phase;

-- when: call_site
CREATE VIEW _graph_location AS
SELECT id, location FROM call_site;

CREATE VIEW _graph_launch AS
SELECT id, utid, ts, dur, name, op, api FROM _unsorted_launch;

CREATE VIEW _graph_owner AS
SELECT id, utid FROM _launch_thread;

-- when: gpu_submit
CREATE VIEW _graph_submit AS
SELECT id FROM gpu_submit;

CREATE VIEW _graph_link AS
SELECT stage_id, launch_id, submit_id, is_primary FROM _unsorted_link;

-- A wait is inferred if it is guessed, or is the API's own order, as of a graph's branches.
CREATE VIEW _graph_sync AS
SELECT
  wait_id, signal_id, via_id, direction, primitive, stall_dur, is_binding,
  evidence = 'guessed' OR method = 'graph' AS is_inferred
FROM sync_edge;

-- when: profiler_cost
CREATE VIEW _graph_cost AS
SELECT id, dur FROM profiler_cost;

-- The steps come last, as they may have to be guessed from the other inputs.
CREATE VIEW _graph_steps AS
SELECT number, ts, end_ts, utid, kind, evidence, is_paced, refresh.dur AS refresh_dur
FROM _iteration
CROSS JOIN _refresh AS refresh;
