-- Text that many packets share. Each row has a `name` or a `category`, which are numbered apart.
-- native: gather
WITH used AS (
  SELECT DISTINCT name FROM stage_event
  UNION BY NAME SELECT DISTINCT name FROM span
  UNION BY NAME SELECT DISTINCT name FROM path_span
  UNION BY NAME SELECT DISTINCT category FROM span
  UNION BY NAME (SELECT category FROM path_span LIMIT 1)
)
SELECT *, row_number() OVER (PARTITION BY name IS NULL ORDER BY name, category) AS iid
FROM used
WHERE coalesce(name, category) IS NOT NULL;
