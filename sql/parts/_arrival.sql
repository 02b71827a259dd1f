-- question: When did each rank arrive at each collective, on one clock?
-- row: one rank at one collective that it shares with another
-- column trace: the trace
--
-- A collective ends at one moment on all ranks. So a rank's offset is the median distance of its ends from those of the
-- group's first rank. One of under 20 us is noise, and the clocks are taken as they are.
WITH matched AS (
  SELECT own.*, job, dense_rank() OVER (ORDER BY job, process_group, step, name, nth) AS collective,
    dense_rank() OVER (PARTITION BY job ORDER BY rank, trace, ugpu) AS member
  FROM _own_collective AS own
  JOIN _job USING (trace)
  QUALIFY count(*) OVER (PARTITION BY job, process_group, step, name, nth) > 1
),
beside AS (
  SELECT *, min(member) OVER (PARTITION BY job, process_group) AS first_member FROM matched
),
measured AS (
  SELECT *, end_ts - max(end_ts) FILTER (member = first_member) OVER (PARTITION BY collective) AS distance FROM beside
),
shifted AS (
  SELECT *, CASE WHEN abs(offset_ns) > 20000 THEN offset_ns ELSE 0 END AS shift
  FROM (SELECT *, quantile_disc(distance, 0.5) OVER (PARTITION BY job, process_group, member) AS offset_ns
    FROM measured)
  WHERE offset_ns IS NOT NULL
),
compared AS (
  SELECT
    trace, job, collective, member, rank, stage, step, name, process_group, bytes, ts - shift AS ts,
    end_ts - shift AS end_ts,
    shift, count(*) OVER one AS ranks, min(shifted.ts - shift) OVER one AS first_ts,
    max(shifted.ts - shift, 2) OVER one AS latest, latest[1] AS last_ts,
    max(shifted.end_ts - shift) OVER one - min(shifted.end_ts - shift) OVER one AS end_spread,
    max(shifted.end_ts - shifted.ts) OVER one AS longest_dur,
    row_number() OVER (one ORDER BY shifted.ts - shift DESC, member) = 1 AS is_last
  FROM shifted
  WINDOW one AS (PARTITION BY collective)
  QUALIFY ranks > 1
)
-- Ends that do not agree were not of the same collectives: the traces are of different runs, or their groups are
-- unknown.
SELECT * EXCLUDE (latest, longest_dur), latest[2] AS next_to_last_ts,
  median(end_spread) OVER (PARTITION BY job) <= 100000 + 0.25 * median(longest_dur)
    OVER (PARTITION BY job) AS is_matched
FROM compared
