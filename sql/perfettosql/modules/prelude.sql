-- What PerfettoSQL offers without INCLUDE. Names that start with two underscores are our own.

CREATE PERFETTO MACRO cast_int(value Expr) RETURNS Expr AS CAST($value AS INTEGER);

CREATE PERFETTO MACRO cast_double(value Expr) RETURNS Expr AS CAST($value AS REAL);

CREATE PERFETTO MACRO cast_string(value Expr) RETURNS Expr AS CAST($value AS TEXT);

CREATE PERFETTO FUNCTION trace_start() RETURNS TIMESTAMP AS
SELECT min(start_ts) FROM trace_bounds;

CREATE PERFETTO FUNCTION trace_end() RETURNS TIMESTAMP AS
SELECT max(end_ts) FROM trace_bounds;

CREATE PERFETTO FUNCTION trace_dur() RETURNS DURATION AS
SELECT max(end_ts - start_ts) FROM trace_bounds;

CREATE PERFETTO VIEW slices AS
SELECT * FROM slice;

CREATE PERFETTO VIEW instant AS
SELECT ts, track_id, name, arg_set_id FROM slice WHERE dur = 0;

CREATE PERFETTO VIEW counters AS
SELECT counter.*, track.name, track.unit FROM counter JOIN counter_track AS track ON track.id = counter.track_id;

CREATE PERFETTO VIEW __slice AS
SELECT
  id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id,
  thread_ts, thread_dur, thread_instruction_count, thread_instruction_delta
FROM slice;

-- The slices that enclose one, outermost first.
CREATE PERFETTO FUNCTION ancestor_slice(start_id LONG) RETURNS TABLE() AS
WITH above(id) AS (
  SELECT parent_id FROM slice WHERE id = $start_id
  UNION
  SELECT slice.parent_id FROM above JOIN slice USING (id)
)
SELECT __slice.* FROM __slice JOIN above USING (id);

-- The slices that one encloses, in time order.
CREATE PERFETTO FUNCTION descendant_slice(start_id LONG) RETURNS TABLE() AS
WITH below(id) AS (
  SELECT id FROM slice WHERE parent_id = $start_id
  UNION
  SELECT slice.id FROM below JOIN slice ON slice.parent_id = below.id
)
SELECT __slice.* FROM __slice JOIN below USING (id);

CREATE PERFETTO FUNCTION slice_is_ancestor(ancestor_id LONG, descendant_id LONG) RETURNS BOOL AS
SELECT EXISTS (SELECT 1 FROM ancestor_slice($descendant_id) WHERE id = $ancestor_id);

-- The slices that a start leads to, itself among them, along `steps` (source, target).
CREATE PERFETTO MACRO __reached(start_id Expr, steps TableOrSubquery) RETURNS TableOrSubquery AS (
  WITH reached(id) AS (
    SELECT id FROM slice WHERE id = $start_id
    UNION
    SELECT step.target FROM reached JOIN $steps AS step ON step.source = reached.id
  )
  SELECT id FROM reached
);

CREATE PERFETTO VIEW __forward AS
SELECT slice_out AS source, slice_in AS target FROM flow;

CREATE PERFETTO VIEW __backward AS
SELECT slice_in AS source, slice_out AS target FROM flow;

-- The flows that leave a slice or those inside it, and so on from where they arrive.
CREATE PERFETTO FUNCTION following_flow(start_id LONG) RETURNS TABLE() AS
SELECT flow.*
FROM flow
JOIN __reached!($start_id, (SELECT * FROM __forward UNION ALL SELECT parent_id, id FROM slice)) AS reached
  ON reached.id = flow.slice_out;

-- The flows that enter a slice or those around it, and so on from where they left.
CREATE PERFETTO FUNCTION preceding_flow(start_id LONG) RETURNS TABLE() AS
SELECT flow.*
FROM flow
JOIN __reached!($start_id, (SELECT * FROM __backward UNION ALL SELECT id, parent_id FROM slice)) AS reached
  ON reached.id = flow.slice_in;

-- The chains of flows that end at a slice, and those that start at it.
CREATE PERFETTO FUNCTION directly_connected_flow(start_id LONG) RETURNS TABLE() AS
SELECT flow.* FROM flow JOIN __reached!($start_id, __backward) AS reached ON reached.id = flow.slice_in
UNION
SELECT flow.* FROM flow JOIN __reached!($start_id, __forward) AS reached ON reached.id = flow.slice_out;
