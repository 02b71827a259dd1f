-- question: How long did each collective wait for the one rank that came last?
-- row: one stage. `gain` is how much shorter it would be if that rank came with the one before it.
-- column trace: the trace
WITH arrival AS MATERIALIZED (SELECT * FROM _arrival WHERE is_matched),
last AS (
  SELECT collective, job, member, coalesce('rank ' || rank, parse_filename(trace)) AS name,
    sum(last_ts - first_ts) OVER (PARTITION BY job, member) AS skew
  FROM arrival
  WHERE is_last
)
SELECT
  trace, stage, name AS last_rank, is_worst, is_last, last_ts - first_ts AS skew,
  least(greatest(last_ts - greatest(ts, next_to_last_ts), 0), end_ts - ts) AS gain
FROM (SELECT * EXCLUDE (name) FROM arrival)
JOIN (SELECT collective, name, member = arg_max(member, (skew, -member)) OVER (PARTITION BY job) AS is_worst FROM last)
  USING (collective)
