-- Text that many packets share, by the field of InternedData that holds it.
-- native: gather
WITH used AS (
  SELECT 'event_names' AS field, name AS text FROM (SELECT name FROM kept_slice UNION ALL SELECT name FROM span)
  UNION SELECT 'event_categories', category FROM span
)
SELECT *, row_number() OVER (PARTITION BY field ORDER BY text) AS iid FROM used WHERE text IS NOT NULL;
