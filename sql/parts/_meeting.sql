-- question: When did each rank arrive at each collective, send or receive, on one clock?
-- row: one rank at one of them. Its times are `shift` earlier than its trace's.
-- column trace: the trace
-- column is_joined: whether it is matched with another rank's
-- column is_whole: whether all ranks that took part are there
-- column is_blamed: whether this rank came last, and no missing rank can be the cause
-- column is_pipeline: whether it is surely a send or a receive
-- column fault: why nothing of this job is matched
WITH clock AS MATERIALIZED (SELECT trace, root, clock FROM _job_clock),
seat AS (
  -- A send can end before its receive begins, so it does not set a clock that collectives have set.
  SELECT
    own.* EXCLUDE (first_trace)
      REPLACE (CASE WHEN is_send AND mine.root = theirs.root THEN mine.clock - theirs.clock ELSE shift END AS shift),
    CASE WHEN is_numbered THEN 'stated' ELSE 'derived' END AS evidence
  FROM _stated_seat AS own
  JOIN clock AS mine ON mine.trace = own.trace
  JOIN clock AS theirs ON theirs.trace = first_trace
  UNION ALL BY NAME
  SELECT *, 'guessed' AS evidence FROM _guessed_seat
),
aligned AS MATERIALIZED (
  SELECT
    trace, job, slot, series, member, device, rank, stage, step, name, process_group, group_ranks, group_size, bytes,
    shift, clock, evidence, is_send, may_be_send, is_ambiguous, world_size, missing_ranks, ts - shift AS ts,
    end_ts - shift AS end_ts, seat.ts - lag(seat.end_ts) OVER (PARTITION BY member ORDER BY seat.end_ts, stage) AS own_dur
  FROM seat
  JOIN clock USING (trace)
),
extent AS (
  SELECT job, count(*) AS members, max(ts) AS common_ts, min(end_ts) AS common_end_ts
  FROM (SELECT job, min(ts + shift - clock) AS ts, max(end_ts + shift - clock) AS end_ts FROM aligned GROUP BY job, member)
  GROUP BY job
),
slot AS MATERIALIZED (
  SELECT
    slot, series, job, evidence, is_send, bool_or(may_be_send) AS may_be_send, count(*) AS ranks, min(ts) AS first_ts,
    max(ts) AS last_ts, max(ts, 2)[2] AS next_to_last_ts, max(end_ts) AS last_end_ts,
    max(end_ts) - min(end_ts) AS end_spread, max(end_ts - ts) AS longest_dur, arg_max(member, (ts, -member)) AS last_member,
    max(group_size) AS group_size, max(world_size) AS world_size, bool_or(is_ambiguous) AS is_ambiguous,
    min(trace) AS example, min(own_dur) AS least_own_dur
  FROM aligned
  GROUP BY slot, series, job, evidence, is_send
),
-- Ends that do not agree were not of the same collectives. An unnamed kernel of sends is an all-to-all if it mostly ends
-- on all ranks at once.
series AS (
  SELECT
    series, quantile_disc(ranks, 0.5) AS usual_ranks,
    bool_or(may_be_send) AND NOT (min(members) > 2 AND sum(ranks * (ranks = members)::INTEGER) >= 0.7 * sum(ranks))
      AS are_sends,
    sum(ranks * (ranks = 2)::INTEGER) >= 0.5 * sum(ranks) AS are_pairs,
    coalesce(median(end_spread) FILTER (ranks > 1) <= 100000 + 0.25 * median(longest_dur) FILTER (ranks > 1), false)
      AND (min(evidence) <> 'guessed' OR sum(ranks * (ranks > 1)::INTEGER) >= 0.5 * sum(ranks)) AS agrees
  FROM slot
  JOIN extent USING (job)
  GROUP BY series
),
judged AS MATERIALIZED (
  SELECT
    slot.* REPLACE (is_send OR are_sends AS is_send), members, is_send OR are_sends AND are_pairs AS is_pipeline,
    ranks > 1 AND NOT is_ambiguous AND CASE
      WHEN is_send THEN agrees OR evidence <> 'guessed'
      ELSE agrees AND coalesce(ranks <= group_size, true) AND (evidence = 'stated' OR end_spread <= 1e6 + longest_dur / 2)
    END AS fits,
    CASE
      WHEN is_send OR are_sends THEN ranks > 1
      WHEN group_size IS NOT NULL THEN ranks >= group_size
      ELSE coalesce(members >= world_size, true)
        AND (ranks >= usual_ranks OR last_end_ts >= common_ts AND first_ts <= common_end_ts)
    END AS is_whole
  FROM slot
  JOIN series USING (series)
  JOIN extent USING (job)
),
-- A job is judged by the collectives whose ranks it states, if it has any.
verdict AS (
  SELECT job, CASE
    WHEN sum(ranks * fits::INTEGER) >= 0.5 * sum(ranks) THEN NULL
    WHEN bool_or(is_ambiguous) THEN 'the collectives of ' || min(example) || ' fit those of the other traces in several '
      || 'ways; mark the steps, as profiler.step() does, or record with a PyTorch that writes their Seq'
    ELSE 'the collectives of ' || min(example) || ' do not end when those of the other traces do; '
      || 'give the ranks of one run, or record with a PyTorch that names their process groups'
  END AS fault
  FROM (
    SELECT * FROM judged
    WHERE NOT is_send AND members > 1 AND (ranks > 1 OR evidence = 'guessed')
    QUALIFY evidence <> 'guessed' OR bool_and(evidence = 'guessed') OVER (PARTITION BY job)
  )
  GROUP BY job
)
SELECT
  own.* EXCLUDE (slot, series, is_send, may_be_send, is_ambiguous, world_size, own_dur),
  dense_rank() OVER (ORDER BY slot) AS collective, judged.is_send, is_pipeline, ranks, first_ts, last_ts, next_to_last_ts,
  end_spread, fault, fits AND fault IS NULL AS is_joined, is_whole, member = last_member AS is_last,
  -- A rank may be late because it waited for a missing one, unless it lost the time since it last communicated.
  is_last AND is_whole
    AND (missing_ranks IS NULL OR coalesce(own_dur - least_own_dur >= (last_ts - first_ts) / 2, true)) AS is_blamed
FROM aligned AS own
JOIN judged USING (slot)
LEFT JOIN verdict ON verdict.job = own.job
