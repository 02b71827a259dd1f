-- question: Why is it slow? Start here.
-- row: one finding; by its kind, and then as a plan, in which each fix builds on those above it
-- needs: stages
-- column finding: launch_bound, tiny_kernels, queue_bound, host_pause, blocking_sync, sync_bound, pageable_copies,
--   many_submits, exposed_communication, straggler, cpu_fallback, late_start, slow_first_run, nothing_to_gain,
--   unhealthy_trace, overlap_communication, pipeline_bubble, missing_ranks, or one about memory, pipelines or errors
-- column dur (ns): what its fix would save over all steady steps; with no fix, the time at stake, if any
-- column summary (text): what it means, and what to change
-- column evidence (text): the figures behind it
-- column next_query (text): the analysis to run next, as arguments of `tpext query`
-- column fix: the fix that `what_if` tried
-- column target (name): what it applied that to
-- column saving_dur (ns): what that would save in one run, step or frame
-- column ts: where its clearest example begins
-- column end_ts: where that ends
-- column location (text): the user's line of code, where the trace has stacks
-- column kind: fault (it voids the rest), concrete (a change to make), hypothetical (a bound, such as "if it ran twice
--   as fast") or note
-- column further_dur (ns): what it saves in one step once the rows above are done
-- column saving_min (ns): the least that `saving_dur` can be, over the steps and the assumptions
-- column saving_max (ns): the most that it can be
-- column effort: setting (a flag or a line), edit (a few lines) or rework
-- column after: the fix that must come first, if any
-- column risk (text): what to check after the change
-- minor: end_ts, ts, saving_min, saving_max, dur, effort, after
-- limit: `saving_dur` does not add up, and `further_dur` does
-- limit: a fix that would save under 3% of a step is no finding, unless another needs it
--
-- Each file advice/NAME.sql or _finding__NAME.sql, here or in a library of your own, adds findings.
SELECT
  finding, TRY_CAST(dur AS BIGINT) AS dur, summary, evidence, next_query, fix, target,
  TRY_CAST(saving_dur AS BIGINT) AS saving_dur, ts, end_ts, location,
  CASE WHEN is_urgent THEN 'fault' WHEN finding = 'bucket_cache' THEN 'note' ELSE coalesce(stated_kind, 'concrete') END AS kind,
  further_dur, saving_min, saving_max, effort, after, risk
FROM (SELECT * RENAME (kind AS stated_kind) FROM _finding UNION ALL BY NAME SELECT NULL::BOOLEAN AS is_urgent WHERE false)
QUALIFY finding IS DISTINCT FROM 'nothing_to_gain' OR bool_and(finding IN ('nothing_to_gain', 'slow_first_run')) OVER ()
ORDER BY list_position(['fault', 'concrete', 'hypothetical', 'note'], kind), coalesce(rank_dur, dur) DESC NULLS LAST,
  position, finding, evidence;
