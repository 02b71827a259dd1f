-- Counter samples as intervals.

-- Each sample (id, ts, track_id, value) lasts until its track's next one, or the trace's end.
-- Of a run of equal values Perfetto keeps the first two, and the last if a change follows it.
CREATE PERFETTO MACRO counter_leading_intervals(counter_table TableOrSubquery) RETURNS TableOrSubquery AS (
  WITH __sample AS (
    SELECT
      id, ts, track_id, CAST(value AS REAL) AS value,
      value = lag(value) OVER in_time AND value = lag(value, 2) OVER in_time
        AND value = lead(value, 1, value) OVER in_time AS is_repeat
    FROM $counter_table
    WINDOW in_time AS (PARTITION BY track_id ORDER BY ts)
  )
  SELECT
    id, ts, lead(ts, 1, trace_end()) OVER in_time - ts AS dur, track_id, value,
    lead(value) OVER in_time AS next_value,
    value - lag(value) OVER in_time AS delta_value
  FROM __sample
  WHERE is_repeat IS NOT TRUE
  WINDOW in_time AS (PARTITION BY track_id ORDER BY ts)
);
