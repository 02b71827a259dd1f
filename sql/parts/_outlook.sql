-- question: How long does a step take, what sets its pace, and what would it take after the plan?
-- row: the only one of a trace, or of a job, whose other traces have none
-- column unit: step, frame or run; `trace` where nothing repeats
-- column is_guessed: whether steps were guessed from repetition
-- column subject: what the times are of, as in "a step"
-- column step_dur (ns): its median length, as `diagnose` prices it; NULL if the trace or window has none
-- column traced_dur (ns): that of a whole one in the trace
-- column basis: how the profiler's cost was taken off `step_dur`, in words; NULL if none was
-- column is_timed: whether `step_dur` is a length that was measured without the profiler
-- column pace: what sets the pace, as a sentence
-- column plan_steps (count): the rows of `diagnose` that have a `plan_step`
-- column planned_dur (ns): the median length once those are all done; NULL if there are none
-- column mean_saving_dur (ns): what they save on average, given only if one of them helps in a few steps alone
-- column is_priced: whether any fix could be tried
-- column ranks (count): those of the job
-- column traces: the job's
WITH computing AS (
  -- A GPU that waits for other ranks counts as busy. So where there are collectives, this is the rest of its work.
  SELECT sum(greatest(stage.dur, 0)) AS dur
  FROM (
    SELECT ts, dur FROM _unsorted_stage ANTI JOIN _communication_name USING (name)
    WHERE EXISTS (SELECT 1 FROM _communication_name)
  ) AS stage
  ASOF JOIN _step AS step ON step.ts <= stage.ts
  WHERE number IN (SELECT number FROM _chosen_step)
  GROUP BY number
),
plan AS (
  SELECT
    plan.*, unit, a_unit, is_guessed, has_launches, stage_count, meets_refresh, is_timer, has_hitch, busy_dur,
    pace.dur AS traced_dur,
    compute_dur,
    -- A profiler hardly slows the GPU, so its work is a greater share of the real step.
    least(least(busy_dur, compute_dur) / nullif(CASE WHEN is_part = 1 THEN pace.dur ELSE step_dur END, 0), 1) AS busy_share,
    CASE WHEN busy_share >= 0.4 THEN 'much of the' ELSE 'the' END AS how_much,
    -- Late starts set the pace by the rule of the finding `late_start`, unless the plan saves more than they cost.
    is_exact AND stage_count >= 10 AND late_dur >= 0.3 * pace.dur AND coalesce(planned_dur >= 0.7 * step_dur, true)
      AS starts_late,
    CASE WHEN is_part = 1 THEN 'the whole ' || unit ELSE 'the time' END AS whole
  FROM _plan AS plan
  CROSS JOIN _terms
  CROSS JOIN (SELECT quantile_disc(dur, 0.5) AS compute_dur FROM computing) AS computed
  LEFT JOIN _pace AS pace ON true
  WHERE finding IS NULL
)
SELECT
  unit, is_guessed, CASE WHEN is_part = 1 THEN 'the chosen part of ' ELSE '' END || a_unit AS subject,
  step_dur::BIGINT AS step_dur, traced_dur::BIGINT AS traced_dur, basis::VARCHAR AS basis,
  coalesce(is_timed = 1, false) AS is_timed,
  CASE
    WHEN coalesce(step_dur, 0) = 0 THEN NULL
    WHEN meets_refresh AND has_hitch
      THEN format('{} sets the pace: the usual {} keeps up with it, but not all do.',
        CASE WHEN is_timer THEN 'A timer' ELSE 'The display' END, unit)
    WHEN meets_refresh AND is_timer THEN 'A timer sets the pace: the loop keeps up with it.'
    WHEN meets_refresh THEN 'The display sets the pace: the loop meets its refreshes.'
    WHEN stage_count = 0 THEN 'There are no GPU times to say what sets the pace.'
    WHEN lateness_dur >= 0.1 * step_dur THEN format('The others wait for {}, which sets the pace.', late_rank::VARCHAR)
    WHEN exposed_dur >= 0.3 * step_dur
      THEN format('Communication sets the pace: it holds up {} of the time.', _share_text(exposed_dur, step_dur))
    WHEN late_wait_dur >= 0.5 * step_dur
      THEN format('Waits that end late set the pace: the GPU is idle {} of {}.', _share_text(1 - busy_share, 1), whole)
    WHEN busy_share >= 0.7 THEN format('The GPU sets {} pace: it is busy {} of {}.',
      CASE WHEN busy_share >= 0.9 THEN 'the' ELSE 'most of the' END, _share_text(busy_share, 1), whole)
    WHEN compute_dur < busy_dur
      THEN format('The host and communication set {} pace: the GPU computes or copies for only {} of {}.', how_much,
        _share_text(busy_share, 1), whole)
    WHEN NOT has_launches
      THEN format('The GPU is idle {} of {}, and the trace has no launches to say why.',
        _share_text(1 - busy_share, 1), whole)
    ELSE format('{} {} pace: the GPU is idle {} of {}.',
      CASE WHEN starts_late THEN 'Work that starts late sets' ELSE 'The host sets' END,
      how_much, _share_text(1 - busy_share, 1), whole)
  END AS pace,
  plan_steps::BIGINT AS plan_steps, planned_dur::BIGINT AS planned_dur, mean_saving_dur::BIGINT AS mean_saving_dur,
  is_priced = 1 AS is_priced, ranks::BIGINT AS ranks, traces::VARCHAR::JSON::VARCHAR[] AS traces
FROM plan
