-- question: Why is it slow? Start here.
-- row: one finding, most time at stake first; an unhealthy trace comes before all
-- needs: stages
-- column finding: launch_bound, queue_bound, host_pause, late_start, tiny_kernels, blocking_sync, sync_bound,
--   pageable_copies, exposed_communication, cpu_fallback, slow_first_run, unhealthy_trace, or one about memory
-- column dur (ns): the time at stake
-- column summary (text): the finding in words, and what to try
-- column evidence (text): the figures behind it
-- column next_query (text): what to run next, after `tpext query`
-- column fix: the fix of `what_if` that stands behind it; NULL for a finding about memory, errors or the trace
-- column target (name): that fix's target
-- column saving_dur (ns): what the fix would save in each step
-- column ts: where its clearest example begins
-- column end_ts: where that ends
-- column location (text): the user's line of code, where the trace has stacks
-- limit: findings overlap, so their times do not add up
-- limit: where there are runs, steps or frames, the pace is judged within them, leaving out a slow first one
-- limit: of several GPUs, the pace is that of the busiest
--
-- Each file _finding__NAME.sql, here or in a library of your own, adds findings.
SELECT
  finding, TRY_CAST(dur AS BIGINT) AS dur, summary, evidence, next_query, fix, target,
  TRY_CAST(saving_dur AS BIGINT) AS saving_dur, ts, end_ts, location
FROM (
  SELECT * FROM _finding
  UNION ALL BY NAME
  SELECT
    NULL::VARCHAR AS fix, NULL::VARCHAR AS target, NULL::BIGINT AS saving_dur, NULL::BIGINT AS ts,
    NULL::BIGINT AS end_ts, NULL::VARCHAR AS location
  WHERE false
)
ORDER BY is_urgent DESC NULLS LAST, dur DESC NULLS LAST, finding, evidence;
