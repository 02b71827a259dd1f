-- From edits to scenarios for the native `replay`, and from its marks to savings.
--
-- Scenario s is run as 4s, as 4s + 1 with the other reading of what the trace leaves open, and as 4s + 2 with twice the
-- assumed costs. Those two only give a saving's range. Scenario 0 has no edits, and its run 3 keeps the profiler's cost.

CREATE MACRO _runs_of(fixes, edits, costs, with_range) AS TABLE
WITH run AS (
  SELECT scenario, unnest([
    0, CASE WHEN with_range AND EXISTS (SELECT 1 FROM _edge WHERE other_typical IS DISTINCT FROM typical) THEN 1 END,
    CASE WHEN with_range AND (scenario = 0 OR bool_or(fix IN ('graph', 'pinned_copies'))) THEN 2 END
  ]) AS reading
  FROM (SELECT scenario, fix FROM query_table(fixes) UNION ALL SELECT 0, NULL)
  GROUP BY scenario
)
SELECT 4 * scenario::BIGINT + reading AS scenario, reading = 1 AS is_other, cost
FROM run
CROSS JOIN query_table(costs)
WHERE reading IS NOT NULL
UNION ALL
SELECT 3, false, NULL
UNION ALL BY NAME
SELECT
  4 * scenario::BIGINT + reading AS scenario, edge, edit.scale,
  most::BIGINT * CASE reading WHEN 2 THEN 2 ELSE 1 END AS most,
  (added::BIGINT + CASE cost WHEN 0 THEN traced ELSE 0 END) * CASE reading WHEN 2 THEN 2 ELSE 1 END AS added
FROM query_table(edits) AS edit
JOIN query_table(fixes) AS part USING (part)
JOIN run USING (scenario)
CROSS JOIN query_table(costs)
WHERE edge IS NOT NULL AND reading IS NOT NULL;

-- An iteration lasts from when the one before it was settled until it is settled itself: until its bound has passed
-- and all work launched before that is done.
-- A frame is no shorter than a refresh, unless it was.
CREATE MACRO _lengths_in(replayed) AS TABLE
WITH settled AS (
  SELECT scenario, mark // 2 AS number, max(ts::BIGINT) OVER (PARTITION BY scenario ORDER BY mark) AS ts
  FROM query_table(replayed)
),
shortest AS (
  SELECT number, CASE WHEN is_paced THEN least(coalesce(dur, 0), end_ts - ts) END AS least_dur
  FROM _iteration
  CROSS JOIN _refresh
)
SELECT scenario, number, greatest(max(ts) - min(ts), least_dur) AS dur, max(ts) AS end_ts
FROM settled
JOIN shortest USING (number)
GROUP BY scenario, number, least_dur;

-- One row for each scenario. `counted` has the `number` of each iteration that counts, and `part_dur` where only a part
-- of it does. The saving is worked out without the profiler's cost. With a `real_step`, all is scaled to that.
CREATE MACRO _savings_of(fixes, replayed, counted, costs) AS TABLE
WITH length AS MATERIALIZED (
  SELECT * FROM _lengths_in(replayed) JOIN query_table(counted) USING (number)
),
scenario AS (
  SELECT scenario, bool_and(coalesce(scale, 0) <= 1) AS only_shortens FROM query_table(fixes) GROUP BY scenario
),
paired AS (
  SELECT
    scenario.scenario, fixed.scenario % 4 AS reading, number,
    coalesce(fixed.part_dur, CASE WHEN is_removed THEN plain.dur ELSE traced.dur END) AS step_dur,
    least(plain.dur - fixed.dur, step_dur) AS gain,
    CASE WHEN only_shortens THEN greatest(gain, 0) ELSE gain END AS saving_dur
  FROM length AS fixed
  JOIN scenario ON scenario.scenario = fixed.scenario // 4
  JOIN (SELECT * FROM length WHERE scenario < 3) AS plain USING (number)
  JOIN (SELECT * FROM length WHERE scenario = 3) AS traced USING (number)
  CROSS JOIN query_table(costs)
  WHERE plain.scenario = reading
),
summed AS (
  SELECT
    scenario, count(*) FILTER (reading = 0) AS steps,
    quantile_disc(step_dur, 0.5) FILTER (reading = 0) AS step,
    quantile_disc(step_dur - saving_dur, 0.5) FILTER (reading = 0) AS predicted,
    sum(step_dur) FILTER (reading = 0) AS all_steps, sum(saving_dur) FILTER (reading = 0) AS all_savings,
    count(*) FILTER (reading = 0 AND saving_dur >= _least_share() * step_dur) AS steps_helped,
    min(saving_dur) AS lowest, max(saving_dur) AS highest,
    coalesce((SELECT real_step FROM query_table(costs)) / nullif(step, 0), 1) AS factor
  FROM paired
  GROUP BY scenario
)
SELECT
  scenario, steps, steps_helped,
  _scaled(step, factor) AS step_dur, _scaled(predicted, factor) AS predicted_dur,
  step_dur - predicted_dur AS saving_dur, least(_scaled(lowest, factor), saving_dur) AS saving_min,
  greatest(_scaled(highest, factor), saving_dur) AS saving_max, _scaled(all_steps, factor) AS total_dur,
  _scaled(all_savings, factor) AS total_saving_dur
FROM summed;

-- A saving below this share of a step is no finding.
CREATE MACRO _least_share() AS 0.03;

CREATE MACRO _scaled(ns, factor) AS CASE WHEN factor = 1
  THEN TRY_CAST(ns AS BIGINT) ELSE TRY_CAST(ns * factor AS BIGINT) END;

-- What a prediction takes for granted, in words.
CREATE MACRO _assumption(fix, scale) AS CASE fix
  WHEN 'remove_syncs' THEN 'the host can go on without the results'
    || (SELECT CASE WHEN bool_or(is_paced)
      THEN '' ELSE ' until the end of the ' || replace(min(kind), 'window', 'trace') END
      FROM _iteration)
  WHEN 'remove_wait' THEN 'the waits are not needed, which the trace cannot show'
    || CASE WHEN EXISTS (SELECT 1 FROM _edge WHERE other_typical IS NULL)
      THEN '; kernels fill the GPU, and at the range''s other end they overlap freely' ELSE '' END
  WHEN 'graph' THEN format(
    'the work can be captured; a graph launches in {} (under a profiler, {} more a stage), with gaps of {}',
    _duration_text(_assumed('graph_launch_ns')), _duration_text(_assumed('graph_launch_ns_per_stage')),
    _duration_text(_assumed('graph_gap_ns')))
  WHEN 'pinned_copies' THEN (SELECT printf('copies are asynchronous, at %.0f GB/s, %s', bytes_per_ns::DOUBLE,
    CASE WHEN is_seen THEN 'as this trace''s pinned ones' ELSE 'an assumed speed' END) FROM _pinned_speed)
  WHEN 'faster_gpu' THEN printf('the stages take %.3g times as long', scale)
  WHEN 'faster_host' THEN
    CASE scale WHEN 0 THEN 'that work leaves the thread'
      ELSE printf('that host work takes %.3g times as long', scale) END
  WHEN 'late_rank' THEN 'where that rank came last, it comes with the one before it, and the others keep their times'
  WHEN 'batch_submits' THEN 'the work can wait for the last submit before the next wait'
END;

-- The rows of `what_if`.
CREATE MACRO _predictions_of(fixes, edits, savings, costs) AS TABLE
WITH part AS (
  SELECT part.*, CASE
    WHEN part IN (SELECT part FROM query_table(edits)) THEN _assumption(fix, scale)
    WHEN fix = 'graph' AND runs_graph THEN 'nothing changes: the program runs a graph already'
    WHEN fix = 'graph' AND NOT has_graphs THEN 'nothing changes: this API has no graphs'
    WHEN fix = 'remove_wait' AND target IS NULL AND EXISTS (SELECT 1 FROM _queue_wait) THEN
      'nothing changes: each wait between queues is probably needed; a target removes it all the same'
    WHEN fix = 'late_rank' THEN 'nothing changes: this trace waits for no such rank among the traces that were given'
    ELSE 'nothing changes: ' || fix || ' finds nothing to apply to'
  END AS assumes
  FROM query_table(fixes) AS part
  CROSS JOIN _graph_support
),
worded AS (
  SELECT
    scenario, string_agg(fix, '+' ORDER BY part) AS fix, CASE WHEN count(target) > 0 THEN
      string_agg(coalesce(target, ''), ';' ORDER BY part) END AS target,
    CASE WHEN count(DISTINCT scale) = 1 THEN min(scale) END AS scale, string_agg(assumes, '; ' ORDER BY part) AS assumes
  FROM part
  GROUP BY scenario
),
setting AS (
  SELECT concat_ws('; ',
    CASE WHEN min(kind) = 'window' THEN 'nothing repeats, so the whole trace is one step'
      WHEN min(evidence) = 'guessed' THEN 'steps are guessed from repetition' END,
    CASE WHEN bool_or(is_paced) THEN 'the display refreshes every ' || (SELECT _duration_text(dur) FROM _refresh) END,
    CASE WHEN EXISTS (SELECT 1 FROM _held_point WHERE may_be_later)
      THEN 'the GPU ran as early as its clock allows, or at the range''s other end as late' END,
    CASE WHEN EXISTS (SELECT 1 FROM _communication_name) THEN 'other ranks are not replayed' END,
    CASE WHEN EXISTS (SELECT 1 FROM profiler_cost) THEN 'the profiler''s stated cost is taken off' END,
    (SELECT 'the profiler cost ' || CASE WHEN real_step IS NULL THEN 'an estimated ' ELSE '' END || _duration_text(cost)
      || ' for each event' FROM query_table(costs) WHERE cost > 0)
  ) AS words
  FROM _iteration
)
SELECT
  fix, target, scale, step_dur, predicted_dur, saving_dur, saving_min, saving_max,
  concat_ws('; ', assumes, nullif(words, '')) AS assumes
FROM worded
JOIN query_table(savings) USING (scenario)
CROSS JOIN setting;
