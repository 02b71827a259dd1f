-- question: Which traces are one job?
-- row: one trace that has GPU work
-- column trace: the trace
--
-- Traces are alike if they state the same number of ranks, and share enough names of kernels: 30% if they are ranks,
-- which may each hold a part of a model, and else 60%. Where a rank comes again, so does the job, by folder and time.
WITH kind AS MATERIALIZED (
  SELECT world_size, work, row_number() OVER (PARTITION BY world_size ORDER BY min(trace)) AS number
  FROM _member
  GROUP BY world_size, work
),
alike AS (
  SELECT own.world_size, own.work, coalesce(min(other.number), own.number) AS program
  FROM kind AS own
  LEFT JOIN (SELECT * FROM kind WHERE number <= 50) AS other ON other.world_size IS NOT DISTINCT FROM own.world_size
    AND len(list_intersect(own.work, other.work)) / list_unique(own.work || other.work)
      >= CASE WHEN own.world_size IS NULL THEN 0.6 ELSE 0.3 END
  GROUP BY own.world_size, own.work, own.number
),
placed AS (
  SELECT trace, member.world_size, program, CASE WHEN member.world_size IS NOT NULL AND rank IS NOT NULL THEN
    row_number() OVER (PARTITION BY member.world_size, program, rank ORDER BY parse_dirpath(trace), start_ts, trace)
  END AS run
  FROM _member AS member
  JOIN alike ON alike.world_size IS NOT DISTINCT FROM member.world_size AND alike.work = member.work
)
SELECT trace, dense_rank() OVER (ORDER BY first_trace) AS job, traces
FROM (
  SELECT trace, min(trace) OVER together AS first_trace, count(*) OVER together AS traces
  FROM placed
  WINDOW together AS (PARTITION BY world_size, program, run)
)
