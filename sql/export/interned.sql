-- Text that many packets share, by the field of InternedData that holds it.
WITH used AS (
  SELECT 'event_names' AS field, name AS text FROM (SELECT name FROM kept_slice UNION ALL SELECT name FROM span)
  UNION SELECT 'event_categories', category FROM span
  UNION SELECT 'debug_annotation_names', name FROM argument WHERE NOT on_stage
)
SELECT *, row_number() OVER (PARTITION BY field ORDER BY text) AS iid FROM used WHERE text IS NOT NULL;
