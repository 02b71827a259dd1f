-- The slices that are not drawn, as how much of each row they fill in each stretch of time.
-- param bins = 1500: the number of stretches
WITH grid AS (
  SELECT min(ts) AS zero, (max(end_ts) - zero) // $bins + 1 AS width FROM shown_row
)
SELECT
  is_stage, row_id, zero + (ts - zero) // width * width AS ts, width AS dur,
  least(sum(greatest(dur, 0)) / width, 1) AS share
FROM shown_span
SEMI JOIN shown_row USING (is_stage, row_id)
CROSS JOIN grid
WHERE id NOT IN (SELECT id FROM drawn_span)
GROUP BY 1, 2, 3, 4
ORDER BY 1, 2, 3;
