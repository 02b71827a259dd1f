-- The slices that overlap the window. What an earlier export derived is left out, and derived again.
SELECT id
FROM slice
CROSS JOIN bound
WHERE category IS DISTINCT FROM 'tpext' AND ts < to_ts AND (ts >= from_ts OR dur < 0 OR ts + dur > from_ts);
