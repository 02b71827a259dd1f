-- question: Which collectives are the same, of those whose ranks the traces state?
-- row: one of `_seat`. Those of one `slot` belong together, and `shift` is how far this one's clock is ahead of that of
--   `first_trace`.
-- column trace: the trace
--
-- A collective ends at one moment on all ranks, so a trace's offset is the median distance of its ends. One of under
-- 20 us is noise, and the clocks are taken as they are. One file has one clock.
WITH lagged AS (
  SELECT
    seat.*, coalesce(lag, 0) AS lag, is_numbered OR coalesce(bool_and(is_by_step) OVER alike, false) AS is_by_mark,
    coalesce(bool_or(is_ambiguous) OVER alike, false) AND NOT is_send AS is_ambiguous
  FROM _seat AS seat
  LEFT JOIN _series_lag USING (series, member)
  WHERE seat.circle IS NOT NULL
  WINDOW alike AS (PARTITION BY series)
),
slotted AS (
  SELECT * EXCLUDE (lag, is_by_mark, first_member), dense_rank() OVER (ORDER BY series, CASE WHEN is_by_mark THEN mark END,
    CASE WHEN is_by_mark THEN nth_in_mark ELSE nth + lag END) AS slot
  FROM lagged
),
measured AS (
  SELECT *, min(member) OVER one AS first_member, arg_min(trace, member) OVER one AS first_trace,
    end_ts - arg_min(end_ts, member) OVER one AS distance
  FROM slotted
  WINDOW one AS (PARTITION BY slot)
)
SELECT * EXCLUDE (distance, offset_ns),
  CASE WHEN trace <> first_trace AND abs(offset_ns) > 20000 THEN offset_ns ELSE 0 END AS shift
FROM (SELECT *, quantile_disc(distance, 0.5) OVER (PARTITION BY circle, first_trace, trace) AS offset_ns FROM measured)
