-- question: How near to its floor is the usual step?
-- row: the only one. Work whose floor is not known counts as having none.
-- native: gather
SELECT
  sum(least(floor_dur * calls / nullif(shape.dur, 0), 1) * kernel.dur)
    FILTER (floor_dur > 0 AND is_stated = 1) AS floor_dur,
  min(pace.dur) AS step_dur
FROM _kernel AS kernel
JOIN _floor AS shape USING (shape_id)
CROSS JOIN _pace AS pace
WHERE kernel.ts >= pace.ts AND kernel.ts < pace.end_ts
