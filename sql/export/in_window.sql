-- The slices that overlap the window. What an earlier export derived is left out, and derived again. The recorder's own
-- calls have that category too, but have a role.
SELECT id
FROM slice
CROSS JOIN bound
WHERE (category IS DISTINCT FROM 'tpext' OR id IN (SELECT id FROM slice_role))
  AND ts < to_ts AND (ts >= from_ts OR dur < 0 OR ts + dur > from_ts);
