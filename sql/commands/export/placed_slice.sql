-- Each slice, and whether it overlaps the window. What an earlier export derived does not count, and is derived again.
-- The recorder's own calls have that category too, but have a role.
WITH derived AS (
  SELECT id FROM _unsorted_slice ANTI JOIN slice_role USING (id) WHERE category = 'tpext'
)
SELECT
  slice.*,
  id NOT IN (SELECT id FROM derived) AND ts < to_ts AND (ts >= from_ts OR dur < 0 OR ts + dur > from_ts) AS is_inside
FROM _unsorted_slice AS slice
CROSS JOIN bound;
