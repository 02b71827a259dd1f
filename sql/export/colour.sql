-- The UI colours a slice by its `correlation_id`. A launch and its stages get their operator's name.
WITH launch AS (
  SELECT id, coalesce(op, name) AS seed FROM host_launch
)
SELECT id, seed FROM launch
UNION ALL
SELECT stage_id, seed FROM kept_link JOIN launch ON launch.id = launch_id WHERE is_primary;
