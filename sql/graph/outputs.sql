-- What advice and analyses read of the graph. `native.NAME` is a table of the native core, whose booleans are 0 and 1.

-- All things of one `kind` that bear the same names: stage, launch, submit, wait, signal, span (a slice of a thread that
-- drives the GPU, or a compile) or gap (the host's time between two calls). A stage's `role` is its kind, and its
-- `call_name`, `op`, `api` and `location` are its launch's. `own_dur` leaves out the stages inside, and `narrow_dur` is
-- the time with a grid that fills no more than half of the GPU.
CREATE VIEW _site AS
SELECT * REPLACE (is_small_read = 1 AS is_small_read) FROM native.site;

CREATE VIEW _stage_site AS
SELECT site.*, family, class
FROM _site AS site
LEFT JOIN _kernel_name AS kernel ON kernel.name IS NOT DISTINCT FROM site.name AND kernel.kind IS NOT DISTINCT FROM role
WHERE site.kind = 'stage';

-- Each stage with its site, and the time, thread and innermost operator of its launch.
CREATE VIEW _sited_stage AS
SELECT * FROM native.stage;

-- Each slice of a thread that drives the GPU, with its site.
CREATE VIEW _sited_span AS
SELECT * FROM native.span;

-- The edges. `from_id` and `to_id` are stages or calls, and NULL for a step's bound.
CREATE VIEW _dependency AS
SELECT * REPLACE (is_binding = 1 AS is_binding, is_guessed = 1 AS is_guessed) FROM native.dependency;

-- Launches, submits, waits and the host's signals. A call on no known thread counts for the main one.
CREATE VIEW _host_call AS
SELECT * REPLACE (is_launch = 1 AS is_launch, is_submit = 1 AS is_submit, is_wait = 1 AS is_wait) FROM native.call;

-- The threads that drive the GPU or own a phase. Those that mostly take turns share a `lane`. The main one launched most.
CREATE VIEW _thread_lane AS
SELECT utid, lane, is_main = 1 AS is_main FROM native.lane;

-- The waits that held a thread, but for calls that are mostly slow by themselves, as a free may be. One in an operator
-- that launches only small read-backs stands for that whole operator, `reader_id`. Any other wait that no launch
-- follows in its step is how the step ends, and cannot be removed. One `is_midway` if its step has launches on both
-- sides of it, and `is_upload` if it waits for a copy from pageable memory, or in that copy's own call.
CREATE VIEW _held_wait AS
SELECT
  id, name, ts, end_ts, primitive, caller, signal_id, CASE WHEN only_reads = 1 THEN caller_id END AS reader_id,
  is_small_read = 1 AS is_small_read, role IS NOT DISTINCT FROM 'profiler' AS is_profilers, is_midway = 1 AS is_midway,
  only_reads = 1 OR is_closing = 0 AS is_removable, follows_its_launch = 1 AS follows_its_launch,
  is_upload = 1 AS is_upload
FROM native.host_wait
WHERE own_dur <= 200000 OR primitive IN ('map', 'work_done') OR own_dur <= stall_dur;

-- Waits between queues. `id` is the call that set one up, or else the stage that waited.
CREATE VIEW _queue_wait AS
SELECT * REPLACE (is_inferred = 1 AS is_inferred) FROM native.queue_wait;

-- The host's long gaps. One `is_own` if it recurs on the main thread, which a busy machine's do not. `span_name` is
-- that of a slice which fills half of it and consists mostly of pauses; `mostly_in` is the innermost that fills half.
CREATE VIEW _pause AS
SELECT * REPLACE (is_own = 1 AS is_own) FROM native.pause;

-- Each iteration until its work is done: how long any GPU was busy in it, and how long one stood idle with work ready.
CREATE VIEW _step AS
SELECT number, end_ts - dur AS ts, end_ts, dur, busy_dur, late_dur FROM native.step;

-- Launches with no work, and stages with no launch.
CREATE VIEW _unlinked AS
SELECT * FROM native.unlinked;

-- `launch_dur` is the median launch call, and `most_stages` the most that one launch started. The trace leaves open
-- whether a run's work `may_be_later` than its clock's lower bound, and whether kernels with unknown grids `may_overlap`.
CREATE VIEW _graph_facts AS
SELECT * FROM native.fact;
