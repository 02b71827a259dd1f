-- Counting and merging intervals that overlap.

INCLUDE PERFETTO MODULE intervals.intersect;

-- How many intervals of each group are open from each moment on. One with a `dur` of -1 never closes.
CREATE PERFETTO MACRO intervals_overlap_count_by_group(
  segments TableOrSubquery, ts_column ColumnName, dur_column ColumnName, group_column ColumnName
) RETURNS TableOrSubquery AS (
  WITH __span AS (SELECT $ts_column AS start, $dur_column AS length, $group_column AS group_name FROM $segments)
  SELECT
    start + length * is_end AS ts,
    sum(sum(1 - 2 * is_end)) OVER (PARTITION BY group_name ORDER BY start + length * is_end) AS value,
    group_name
  FROM __span, (SELECT 0 AS is_end UNION ALL SELECT 1)
  WHERE NOT is_end OR length <> -1
  GROUP BY 1, group_name
  ORDER BY 1
);

CREATE PERFETTO MACRO intervals_overlap_count(
  segments TableOrSubquery, ts_column ColumnName, dur_column ColumnName
) RETURNS TableOrSubquery AS (
  SELECT ts, value FROM intervals_overlap_count_by_group!($segments, $ts_column, $dur_column, 0)
);

-- The union of the intervals (ts, dur) of each partition. Those that touch are joined.
CREATE PERFETTO MACRO interval_merge_overlapping_partitioned(
  intervals TableOrSubquery, partition_columns ColumnNameList
) RETURNS TableOrSubquery AS (
  WITH __reach AS (
    SELECT
      ts, __unbracketed!($partition_columns),
      max(ts + dur) OVER (in_time ROWS UNBOUNDED PRECEDING) AS reach,
      lead(ts) OVER in_time AS next_ts,
      min(ts) OVER (in_time ROWS UNBOUNDED PRECEDING) AS first_ts
    FROM $intervals
    WHERE dur >= 0
    WINDOW in_time AS (PARTITION BY __unbracketed!($partition_columns) ORDER BY ts)
  ),
  -- A run ends where the next interval starts beyond its reach, and that start opens the next run.
  __run AS (
    SELECT
      lag(next_ts, 1, first_ts) OVER (PARTITION BY __unbracketed!($partition_columns) ORDER BY ts) AS start,
      reach, __unbracketed!($partition_columns)
    FROM __reach
    WHERE next_ts IS NULL OR next_ts > reach
  )
  SELECT start AS ts, reach - start AS dur, __unbracketed!($partition_columns) FROM __run
);

-- The union of the intervals (ts, dur), closing gaps of up to `epsilon`.
CREATE PERFETTO MACRO interval_merge_overlapping(intervals TableOrSubquery, epsilon Expr) RETURNS TableOrSubquery AS (
  SELECT ts, dur - ($epsilon) AS dur
  FROM interval_merge_overlapping_partitioned!(
    (SELECT ts, dur + ($epsilon) AS dur, 0 AS whole FROM $intervals WHERE dur + ($epsilon) > 0), (whole)
  )
);
