-- The step that a predicted timeline draws.
-- param number: its number in `_iteration`
SELECT
  named.name, step.ts, step.end_ts,
  (SELECT count(*) FROM _sited_stage WHERE launch_ts >= step.ts AND launch_ts < greatest(step.end_ts, step.ts + 1)) AS stages
FROM _iteration AS step
JOIN _iteration_name AS named USING (number)
WHERE number = $number;
