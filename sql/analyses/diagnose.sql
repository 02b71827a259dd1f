-- question: Why is it slow? Start here.
-- row: one finding; by its kind, and then as a plan, in which each fix builds on those above it
-- needs: stages
-- column finding: mixed_precision, fused_attention, fuse_kernels, channels_last, fused_optimizer, skip_recompute, skip_gc,
--   keep_cache, data_dependent_loop, recompile, graph_break, prefetch_managed, larger_grid, near_floor,
--   reuse_bind_groups, reuse_pipelines, reuse_resources, merge_uploads, upload_less, render_bundle, read_back_later, hitch,
--   launch_bound, tiny_kernels, queue_bound, host_pause, blocking_sync, sync_bound, pageable_copies,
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
-- column location (text): the user's line of code, where the trace has stacks; PyTorch's profiler gives the line at which
--   the function begins
-- column kind: fault (it voids the rest), concrete (a change to make), hypothetical (a bound, such as "if it ran twice
--   as fast") or note
-- column further_dur (ns): what it saves in one step once the rows above are done
-- column saving_min (ns): the least that `saving_dur` can be, over the steps and the assumptions
-- column saving_max (ns): the most that it can be
-- column effort: setting (a flag or a line), edit (a few lines) or rework
-- column after: the fix that must come first, if any
-- column risk (text): what to check after the change
-- column plan_step: its number in the plan; NULL for an alternative, a bound and a finding with no fix
-- minor: plan_step, end_ts, ts, saving_min, saving_max, dur, effort, after
-- limit: `saving_dur` does not add up, and `further_dur` does
-- limit: a fix that would save under 3% of a step is no finding, unless another needs it, or it is for what a WebGPU
--   program does again in each frame
--
-- Each file advice/NAME.sql or _finding__NAME.sql, here or in a library of your own, adds findings.
SELECT
  finding, TRY_CAST(dur AS BIGINT) AS dur, summary, evidence, next_query, fix, target,
  TRY_CAST(saving_dur AS BIGINT) AS saving_dur, ts, end_ts, location,
  CASE WHEN is_urgent THEN 'fault' WHEN finding = 'bucket_cache' THEN 'note' ELSE coalesce(stated_kind, 'concrete') END AS kind,
  further_dur, saving_min, saving_max, effort, after, risk, plan_step
FROM (
  SELECT * RENAME (kind AS stated_kind) FROM _finding
  UNION ALL BY NAME
  SELECT NULL::BOOLEAN AS is_urgent, NULL::BIGINT AS slight_dur WHERE false
)
-- A program is near its floor only if no fix saves more than `slight_dur`, and then it needs no bound.
QUALIFY CASE finding
  WHEN 'nothing_to_gain' THEN bool_and(finding IN ('nothing_to_gain', 'slow_first_run')) OVER ()
  WHEN 'near_floor' THEN coalesce(max(CASE stated_kind WHEN 'concrete' THEN saving_dur END) OVER () <= slight_dur, true)
  WHEN 'buffer_churn' THEN NOT (next_query = 'buffer_churn' AND bool_or(finding = 'reuse_resources') OVER ())
  WHEN 'queue_bound' THEN count(slight_dur) OVER () = 0
  ELSE true
END
ORDER BY list_position(['fault', 'concrete', 'hypothetical', 'note'], kind), coalesce(rank_dur, dur) DESC NULLS LAST,
  position, finding, evidence;
