-- question: Who came last to each collective, and how long did the others wait?
-- row: one collective, matched across ranks by what the traces state, else by order, else by its ends
-- needs: stages
-- column trace (text): the trace of the rank that came last
-- column job: a number for the traces that ran together
-- column step (name): the marked step that launched it
-- column collective (name): what it does, or else its kernel's family
-- column process_group: the group of ranks, where the trace names it
-- column ranks (count): how many of them the traces hold
-- column bytes (bytes): its size: the larger of what a rank puts in and gets out
-- column last_rank: the rank that came last; the GPU, where one trace holds several; NULL if a missing rank may be
--   to blame
-- column skew_dur (ns): from the first arrival to the last
-- column wait_dur (ns): how long the others waited for that, on average
-- column transfer_dur (ns): from the last arrival to that rank's end
-- column bandwidth (bytes_per_s): `bytes` over that time
-- column end_spread_dur (ns): how far apart the ranks ended, which shows how well they are matched
-- column ts: when the first arrived, on the clock of `trace`
-- column evidence: how it was matched: stated (by its number), derived (by order in its group) or guessed (by its ends)
-- column missing_ranks (text): the ranks that took part, or may have, and that no trace shows at it
-- minor: job, ranks, end_spread_dur, ts, process_group, trace, wait_dur, step
-- limit: clocks are set by the ends of collectives; a broadcast, whose ends differ, fits that less well
-- limit: sends and receives between two ranks are left out
WITH meeting AS MATERIALIZED (SELECT * FROM _meeting),
matched AS (
  SELECT
    arg_max(trace, is_last) AS trace, job, arg_max(step, is_last) AS step, name, process_group, ranks,
    max(bytes) AS bytes, max(rank) FILTER (is_blamed) AS last_rank, last_ts - first_ts AS skew_dur,
    (sum(last_ts - ts) // (ranks - 1))::BIGINT AS wait_dur, max(end_ts - ts) FILTER (is_last) AS transfer_dur,
    end_spread, first_ts + max(shift) FILTER (is_last) AS ts, min(evidence) AS evidence, bool_and(is_whole) AS is_whole,
    list(rank) AS present, min(group_ranks) AS group_ranks, max(group_size) AS group_size,
    min(missing_ranks) AS job_lacks
  FROM meeting
  WHERE is_joined AND NOT is_send
  GROUP BY collective, job, name, process_group, ranks, first_ts, last_ts, end_spread
)
SELECT
  trace, job, step, name AS collective, process_group, ranks, bytes, last_rank, skew_dur, wait_dur, transfer_dur,
  TRY_CAST(bytes * 1e9 / nullif(transfer_dur, 0) AS BIGINT) AS bandwidth, end_spread AS end_spread_dur, ts, evidence,
  CASE
    WHEN is_whole THEN NULL
    WHEN len(regexp_extract_all(group_ranks, '\d+')) = group_size THEN array_to_string(list_filter(
      regexp_extract_all(group_ranks, '\d+'), lambda listed: NOT list_contains(present::VARCHAR[], listed)), ', ')
    ELSE coalesce(job_lacks, 'some, whose recordings do not reach it')
  END AS missing_ranks
FROM matched
UNION ALL BY NAME
SELECT error(min(fault))::VARCHAR AS trace FROM meeting HAVING count(fault) > 0
UNION ALL BY NAME
SELECT error('these traces are not ranks of one job: '
  || 'they differ in their work or their number of ranks, or a rank comes twice')::VARCHAR AS trace
FROM _job
HAVING count(*) > 1 AND max(traces) = 1
ORDER BY job, ts, collective, process_group;
