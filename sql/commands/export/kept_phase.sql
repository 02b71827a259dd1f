-- A phase that only repeats its slice is written as that slice, under its number. The others are numbered apart from
-- slices, downwards from -1.
-- native: gather
SELECT
  phase.*, slice.number AS slice_number,
  (slice.ts, slice.dur, slice.name) IS NOT DISTINCT FROM (phase.ts, phase.dur, phase.name) AND NOT slice.is_stage
    AND launch.id IS NULL AND submit.id IS NULL AS is_slice,
  CASE WHEN is_slice THEN slice.number ELSE -row_number() OVER (ORDER BY phase.ts, phase.dur DESC, phase.id) END
    AS number
FROM phase
CROSS JOIN bound
LEFT JOIN kept_slice AS slice ON slice.id = phase.id
LEFT JOIN host_launch AS launch ON launch.id = phase.id
LEFT JOIN gpu_submit AS submit ON submit.id = phase.id
WHERE phase.ts < to_ts AND (phase.ts >= from_ts OR phase.dur < 0 OR phase.ts + phase.dur > from_ts);
