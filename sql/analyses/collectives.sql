-- question: Who came last to each collective, and how long did the others wait?
-- row: one collective, matched across ranks by its group and its order
-- needs: stages
-- column trace (text): the trace of the rank that came last
-- column job: a number for the traces that ran together
-- column step (name): the marked step that launched it
-- column collective (name): what it does, or else its kernel's family
-- column process_group: the group of ranks, where the trace names it
-- column ranks (count): how many of them the traces hold
-- column bytes (bytes): its size: the larger of what a rank puts in and gets out
-- column last_rank: the rank that came last; the GPU, where one trace holds several
-- column skew_dur (ns): from the first arrival to the last
-- column wait_dur (ns): how long the others waited for that, on average
-- column transfer_dur (ns): from the last arrival to that rank's end
-- column bandwidth (bytes_per_s): `bytes` over that time
-- column end_spread_dur (ns): how far apart the ranks ended, which shows how well they are matched
-- column ts: when the first arrived, on the clock of `trace`
-- minor: job, ranks, end_spread_dur, ts, process_group, trace, wait_dur, step
-- limit: clocks are set by the ends of collectives; a broadcast, whose ends differ, fits that less well
-- limit: sends and receives between two ranks are left out, where the trace names them
SELECT
  arg_max(trace, is_last) AS trace, job, step, name AS collective, process_group, ranks, max(bytes) AS bytes,
  max(rank) FILTER (is_last) AS last_rank, last_ts - first_ts AS skew_dur,
  (sum(last_ts - ts) // (ranks - 1))::BIGINT AS wait_dur, max(end_ts - ts) FILTER (is_last) AS transfer_dur,
  TRY_CAST(max(bytes) * 1e9 / nullif(transfer_dur, 0) AS BIGINT) AS bandwidth, end_spread AS end_spread_dur,
  first_ts + max(shift) FILTER (is_last) AS ts
FROM _arrival AS arrival
WHERE is_matched OR error('the collectives of ' || trace || ' do not end when those of the other traces do; '
  || 'give the ranks of one run, or of one group where the traces name none')
GROUP BY arrival.collective, job, step, name, process_group, ranks, first_ts, last_ts, end_spread
UNION ALL BY NAME
SELECT error('these traces are not ranks of one job: '
  || 'they differ in their work or their number of ranks, or a rank comes twice')::VARCHAR AS trace
FROM _job
HAVING count(*) > 1 AND max(traces) = 1
ORDER BY job, ts, collective, process_group;
