-- question: Why is it slow? Start here.
-- row: one finding, most time at stake first; an unhealthy trace comes before all
-- needs: stages
-- column finding: launch_bound, queue_bound, host_pause, late_start, tiny_kernels, blocking_sync, sync_bound,
--   pageable_copies, exposed_communication, cpu_fallback, slow_first_run, unhealthy_trace, or one about memory
-- column dur (ns): the time at stake
-- column summary (text): the finding in words, and what to try
-- column evidence (text): the figures behind it
-- column next_query (text): what to run next, after `tpext query`
-- limit: findings overlap, so their times do not add up
-- limit: where there are runs, steps or frames, the pace is judged within them, leaving out a slow first one
-- limit: of several GPUs, the pace is that of the busiest
--
-- Each file _finding__NAME.sql, here or in a library of your own, adds findings.
SELECT finding, TRY_CAST(dur AS BIGINT) AS dur, summary, evidence, next_query
FROM _finding
ORDER BY is_urgent DESC NULLS LAST, dur DESC NULLS LAST, finding, evidence;
