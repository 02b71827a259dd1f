-- question: Which traces are one job?
-- row: one trace that has GPU work
-- column trace: the trace
-- column missing_ranks: those that a job of several traces states and lacks, as in `3, 8 to 15`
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
  SELECT trace, rank, host, member.world_size, program, CASE WHEN member.world_size IS NOT NULL AND rank IS NOT NULL THEN
    row_number() OVER (PARTITION BY member.world_size, program, rank ORDER BY parse_dirpath(trace), start_ts, trace)
  END AS run
  FROM _member AS member
  JOIN alike ON alike.world_size IS NOT DISTINCT FROM member.world_size AND alike.work = member.work
),
joined AS MATERIALIZED (
  SELECT *, dense_rank() OVER (ORDER BY first_trace) AS job
  FROM (
    SELECT trace, rank, host, world_size, min(trace) OVER together AS first_trace, count(*) OVER together AS traces
    FROM placed
    WINDOW together AS (PARTITION BY world_size, program, run)
  )
),
gap AS (
  SELECT job, lag(rank, 1, -1) OVER (PARTITION BY job ORDER BY rank) + 1 AS low, rank - 1 AS high
  FROM (
    SELECT DISTINCT job, unnest([rank, world_size]) AS rank
    FROM joined
    WHERE traces > 1 AND joined.rank >= 0 AND joined.rank < world_size
  )
)
SELECT trace, job, traces, host AS machine, world_size, missing_ranks
FROM joined
LEFT JOIN (
  SELECT job, string_agg(low || CASE WHEN high > low THEN ' to ' || high ELSE '' END, ', ' ORDER BY low) AS missing_ranks
  FROM gap
  WHERE low <= high
  GROUP BY job
) USING (job)
