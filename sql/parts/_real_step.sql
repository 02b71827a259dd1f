-- question: How long is a step without the profiler, and is the profiler's cost to be taken off?
-- row: the only one
-- param real_step = NULL: the length of a step without the profiler, for predictions of the program as it really runs;
--   by default the one that the capture measured
-- param profiler (keep|remove) = 'keep': whether times keep the profiler's cost; where no real step is known, remove
--   takes off an estimate
WITH traced AS (
  SELECT quantile_disc(dur, 0.5) AS dur, quantile_disc(busy_dur, 0.5) AS busy_dur FROM _traced_step
),
-- A profiler does not speed a program up, and hardly slows the GPU.
known AS (
  SELECT *, greatest(busy_dur // 2, dur // 20) AS least_dur, dur + dur // 2 AS most_dur,
    (SELECT min(int_value) FROM metadata WHERE name = 'tpext_real_step_ns') AS stored
  FROM traced
)
SELECT CASE
  WHEN $real_step::BIGINT <= 0 THEN error('real_step must be a length of time, such as 4.6ms')
  WHEN $real_step::BIGINT NOT BETWEEN least_dur AND most_dur THEN error(format(
    'real_step={} cannot be this program''s step: the trace''s takes {}, and keeps the GPU busy for {}',
    _duration_text($real_step::BIGINT), _duration_text(dur), _duration_text(busy_dur)))
  ELSE coalesce($real_step::BIGINT, CASE WHEN stored BETWEEN least_dur AND most_dur THEN stored END)
END AS real_step,
  $profiler = 'remove' OR coalesce($real_step::BIGINT > 0, stored BETWEEN least_dur AND most_dur, false) AS is_removed
FROM known
