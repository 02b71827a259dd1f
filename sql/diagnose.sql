-- question: Why is it slow? Start here.
-- row: one finding; by its kind, and then the largest savings first
-- needs: stages
-- param profiler (keep|remove) = 'remove': whether times keep the profiler's cost; where no real step is known, remove
--   takes off an estimate
-- column finding: launch_bound, tiny_kernels, queue_bound, host_pause, blocking_sync, sync_bound, pageable_copies,
--   many_submits, exposed_communication, straggler, cpu_fallback, late_start, slow_first_run, nothing_to_gain,
--   unhealthy_trace, or one about memory, pipelines or errors
-- column dur (ns): the saving over all steady steps; for a finding with no fix, the time at stake
-- column summary (text): the finding in words, and what to change
-- column evidence (text): the figures behind it
-- column next_query (text): what to run next, after `tpext query`
-- column fix: the fix of `what_if` that stands behind it; NULL where there is none to replay
-- column target (name): that fix's target
-- column saving_dur (ns): what the fix would save in each step
-- column ts: where its clearest example begins
-- column end_ts: where that ends
-- column location (text): the user's line of code, where the trace has stacks
-- column kind: fault (it voids the rest), concrete (a change to make), hypothetical (a bound, such as "if it ran twice
--   as fast") or note
-- minor: end_ts, ts
-- limit: savings do not add up; `what_if` prices fixes together
-- limit: a fix that would save under 3% of a step is no finding
--
-- Each file _finding__NAME.sql, here or in a library of your own, adds findings.
SELECT
  finding, TRY_CAST(dur AS BIGINT) AS dur, summary, evidence, next_query, fix, target,
  TRY_CAST(saving_dur AS BIGINT) AS saving_dur, ts, end_ts, location, CASE
    WHEN is_urgent THEN 'fault'
    WHEN finding IN ('nothing_to_gain', 'late_start', 'slow_first_run', 'bucket_cache') THEN 'note'
    WHEN fix = 'faster_gpu' OR target = '(launches)' THEN 'hypothetical'
    ELSE 'concrete'
  END AS kind
FROM (
  SELECT * FROM _finding
  UNION ALL BY NAME
  SELECT
    NULL::VARCHAR AS fix, NULL::VARCHAR AS target, NULL::BIGINT AS saving_dur, NULL::BIGINT AS ts,
    NULL::BIGINT AS end_ts, NULL::VARCHAR AS location
  WHERE false
)
QUALIFY finding IS DISTINCT FROM 'nothing_to_gain' OR bool_and(finding IN ('nothing_to_gain', 'slow_first_run')) OVER ()
ORDER BY list_position(['fault', 'concrete', 'hypothetical', 'note'], kind), dur DESC NULLS LAST, finding, evidence;
