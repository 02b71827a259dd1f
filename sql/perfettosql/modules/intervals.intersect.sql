-- The time that intervals (id, ts, dur) have in common.

-- A row for each choice of one interval from every table that overlap: ts, dur, id_0, id_1, ... and the partition.
CREATE PERFETTO MACRO _interval_intersect(tabs _TableNameList, agg_columns ColumnNameList) RETURNS TableOrSubquery AS
__intersect!($tabs, $agg_columns);

-- A table's intervals, cut to one window.
CREATE PERFETTO MACRO _interval_intersect_single(ts Expr, dur Expr, t TableOrSubquery) RETURNS TableOrSubquery AS (
  SELECT id_0 AS id, ts, dur FROM __intersect!(($t, (SELECT 0 AS id, $ts AS ts, $dur AS dur)), ())
);
