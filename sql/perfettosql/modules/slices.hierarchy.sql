-- A slice together with its relatives.

CREATE PERFETTO MACRO __with_relatives(slice_id Expr, relatives TableOrSubquery) RETURNS TableOrSubquery AS
SELECT id, ts, dur, track_id, category, name, depth, parent_id, arg_set_id, thread_ts, thread_dur
FROM (SELECT * FROM __slice WHERE id = $slice_id UNION ALL SELECT * FROM $relatives($slice_id));

CREATE PERFETTO FUNCTION _slice_ancestor_and_self(slice_id LONG) RETURNS TABLE() AS
__with_relatives!($slice_id, ancestor_slice);

CREATE PERFETTO FUNCTION _slice_descendant_and_self(slice_id LONG) RETURNS TABLE() AS
__with_relatives!($slice_id, descendant_slice);
