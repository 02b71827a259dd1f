-- question: What would each likely fix save, and what does it change?
-- row: one likely fix that is worth while, with what it changes in the steady steps,
--   and the longest of that as its example. A fix that helps only some steps is judged by the mean.
WITH fixes AS (SELECT * FROM _likely_fix),
replayed AS (SELECT * FROM _likely_replay),
steps AS (SELECT * FROM _chosen_step),
costs AS (SELECT * FROM _event_cost),
priced AS (
  SELECT *, saving_dur < _least_share() * step_dur AND steps_helped >= 2
    AND total_saving_dur >= 0.1 * total_dur AS is_uneven,
    CASE WHEN is_uneven THEN total_saving_dur // steps ELSE saving_dur END AS saving
  FROM _savings_of('fixes', 'replayed', 'steps', 'costs')
  WHERE saving >= _least_share() * step_dur AND saving > 0
),
changed AS (
  SELECT edit.part, edit.id, edit.ts::BIGINT AS ts, edit.end_ts::BIGINT AS end_ts,
    coalesce(own.location, launch.location) AS location,
    coalesce(number IN (SELECT number FROM steps) AND (call_ts < iteration.end_ts OR iteration.kind = 'window'),
      false) AS is_steady
  FROM (FROM _likely_edit WHERE edge IS NULL AND part IN (SELECT part FROM fixes JOIN priced USING (scenario))) AS edit
  ASOF LEFT JOIN _iteration AS iteration ON iteration.ts <= call_ts
  LEFT JOIN call_site AS own ON own.id = edit.id
  LEFT JOIN _work AS work ON work.id = edit.id
  LEFT JOIN call_site AS launch ON launch.id = work.launch_id
),
subject AS (
  SELECT
    part, count(*) AS subjects, sum(end_ts - ts) AS subject_dur,
    arg_max({'id': id, 'ts': ts, 'end_ts': end_ts}, (end_ts - ts, -ts, id)) AS example
  FROM changed
  WHERE is_steady
  GROUP BY part
),
site AS (
  SELECT part, arg_max(location, (dur, location)) AS location
  FROM (SELECT part, location, sum(end_ts - ts) AS dur FROM changed
    WHERE is_steady AND location IS NOT NULL GROUP BY ALL)
  GROUP BY part
)
SELECT
  finding, fix, target, scale, steps, step_dur, is_uneven, subjects, subject_dur, example, location,
  saving, least(saving * steps, total_dur) AS dur,
  CASE WHEN is_uneven
    THEN format('a {} would take {} less on average, most of that in a few', unit, _duration_text(saving))
    ELSE format('{} would take {} instead of {}', a_unit, _duration_text(predicted_dur), _duration_text(step_dur))
  END || coalesce(' (' || nullif(concat_ws('; ', CASE WHEN is_guessed THEN 'steps are guessed' END, CASE
    WHEN real_step IS NOT NULL THEN 'without the profiler'
    WHEN cost > 0 OR is_removed AND EXISTS (SELECT 1 FROM profiler_cost) THEN 'without the profiler, by estimate'
  END), '') || ')', '') AS effect
FROM fixes
JOIN priced USING (scenario)
JOIN subject USING (part)
LEFT JOIN site USING (part)
CROSS JOIN _terms
CROSS JOIN costs
