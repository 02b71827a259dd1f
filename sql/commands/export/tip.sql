-- The ids that each slice carries so that its arrows are drawn.
-- native: sort
SELECT
  from_number AS _number, id AS _position, CASE form WHEN 'flow' THEN id END AS flow_id,
  CASE form WHEN 'launch' THEN to_number END AS submitted, NULL::BIGINT AS awaited
FROM arrow
WHERE form IN ('flow', 'launch')
UNION ALL
SELECT to_number, id, CASE form WHEN 'flow' THEN id END, NULL, CASE WHEN form <> 'flow' THEN from_number END
FROM arrow
WHERE form <> 'launch';
