-- question: Which collectives are the same, of those whose ranks the traces do not state?
-- row: one of `_seat`. Those of one `slot` belong together, as they end together on the job's clock.
-- column trace: the trace
WITH timed AS (
  SELECT seat.*, clock AS shift, is_ambiguous, ts - clock AS came_ts, end_ts - clock AS left_ts
  FROM _seat AS seat
  JOIN _job_clock USING (trace)
  WHERE circle IS NULL
),
beside AS (
  SELECT *,
    left_ts - lag(left_ts) OVER by_end <= 20000 + least(end_ts - ts, lag(end_ts - ts) OVER by_end) // 20
      + CASE WHEN shift <> lag(shift) OVER by_end THEN 100000 ELSE 0 END AS is_near,
    came_ts - lag(left_ts) OVER by_end > CASE WHEN trace <> lag(trace) OVER by_end THEN 20000 ELSE 0 END AS is_after
  FROM timed
  WINDOW by_end AS (PARTITION BY series ORDER BY left_ts, member, nth)
),
-- The ends of one collective can lie apart too. So only two sets, each of which ends together, are two groups.
parted AS (
  SELECT *, coalesce(is_after, true) OR NOT is_near AND (is_send OR may_be_send
    OR coalesce(lag(is_near) OVER by_end AND lead(is_near) OVER by_end, false)) AS is_new
  FROM beside
  WINDOW by_end AS (PARTITION BY series ORDER BY left_ts, member, nth)
),
gathered AS (
  SELECT *, sum(is_new::INTEGER) OVER (PARTITION BY series ORDER BY left_ts, member, nth) AS crowd FROM parted
)
SELECT * EXCLUDE (came_ts, left_ts, is_near, is_after, is_new, crowd, turn),
  -dense_rank() OVER (ORDER BY series, crowd, turn) AS slot
FROM (SELECT *, row_number() OVER (PARTITION BY series, crowd, member ORDER BY left_ts, nth) AS turn FROM gathered)
