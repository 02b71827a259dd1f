-- question: How long did each run or step take, how does it compare with the steady state, and where did its time go?
-- row: one phase, in order of time
-- needs: phases
-- column phase (name): its name
-- column kind: session, run, step, frame or mark
-- column ts: when it began
-- column dur (ns): its length: the sum of `gpu_busy_dur`, `host_dur` and `unexplained_dur`
-- column vs_steady: `dur` over the median of the phases of its kind and name, the first left out
-- column gpu_busy_dur (ns): the part in which a GPU ran anything
-- column host_dur (ns): the part in which no GPU did, and the host was in a recorded call
-- column unexplained_dur (ns): the part in which the trace shows nothing
-- column blocked_dur (ns): the time in host waits that began in it
-- column stages (count): the stages launched in it
-- column stage_dur (ns): their total time, whenever they ran
-- column evidence: guessed for a step that was found from repetition, or a model's run from its work, in a trace that
--   marks none; else NULL
-- minor: kind, stage_dur, stages, ts, vs_steady
-- limit: a phase that never ended is left out
WITH known_phase AS (
  SELECT id, name, kind, ts, end_ts, dur, steady_dur, CASE WHEN kind = 'run' THEN (SELECT evidence FROM _run_evidence) END AS evidence
  FROM _series
  UNION ALL
  SELECT
    -row_number() OVER (ORDER BY ts), name, kind, ts, end_ts, end_ts - ts,
    (SELECT quantile_disc(end_ts - ts, 0.5) FROM (SELECT * FROM _guessed_step ORDER BY ts OFFSET 1)), 'guessed'
  FROM _guessed_step
),
span AS (
  SELECT known_phase.*, 0 AS lane
  FROM known_phase
  ASOF JOIN _window ON _window.ts <= known_phase.ts
  WHERE known_phase.end_ts <= _window.end_ts
),
busy AS (
  SELECT * FROM _any_gpu_busy
),
explained AS (
  SELECT * FROM _explained
),
begun AS (
  SELECT launch_ts AS ts, greatest(stage_dur, 0) AS stage_dur, NULL::BIGINT AS blocked_dur FROM launch_latency
  UNION ALL
  SELECT ts, NULL, end_ts - ts FROM _host_wait
),
-- Running totals, so that a phase is the difference of two rows however many others overlap it.
so_far AS (
  SELECT
    ts, sum(count(stage_dur)) OVER by_time AS stages, sum(sum(stage_dur)) OVER by_time AS stage_dur,
    sum(sum(blocked_dur)) OVER by_time AS blocked_dur
  FROM begun
  GROUP BY ts
  WINDOW by_time AS (ORDER BY ts)
),
total AS (
  SELECT id, sum(sign * stages) AS stages, sum(sign * stage_dur) AS stage_dur, sum(sign * blocked_dur) AS blocked_dur
  FROM (SELECT id, unnest([ts, end_ts]) AS ts, unnest([-1, 1]) AS sign FROM span) AS bound
  ASOF JOIN so_far ON so_far.ts < bound.ts
  GROUP BY id
)
SELECT
  name AS phase, kind, ts, span.dur, round(span.dur / nullif(steady_dur, 0), 2) AS vs_steady,
  on_gpu.dur AS gpu_busy_dur,
  known.dur - on_gpu.dur AS host_dur,
  span.dur - known.dur AS unexplained_dur,
  TRY_CAST(coalesce(blocked_dur, 0) AS BIGINT) AS blocked_dur,
  coalesce(stages, 0)::BIGINT AS stages,
  TRY_CAST(coalesce(stage_dur, 0) AS BIGINT) AS stage_dur,
  evidence
FROM span
JOIN _covered('span', 'busy') AS on_gpu USING (id)
JOIN _covered('span', 'explained') AS known USING (id)
LEFT JOIN total USING (id)
ORDER BY ts, span.dur DESC, name;
