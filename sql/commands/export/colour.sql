-- The UI colours a slice by its `correlation_id`. A launch and its stages get their operator's name,
-- or else that of the first stage.
-- native: gather
WITH launch AS (
  SELECT launch_id AS id, coalesce(any_value(op), arg_min(stage.name, number)) AS seed
  FROM kept_link
  JOIN host_launch ON host_launch.id = launch_id
  JOIN kept_slice AS stage ON stage.id = stage_id
  GROUP BY launch_id
)
SELECT id, seed FROM launch
UNION ALL
SELECT stage_id, seed FROM kept_link JOIN launch ON launch.id = launch_id WHERE is_primary;
