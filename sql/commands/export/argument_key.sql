-- The keys of the source's arguments, and the names that they are written under.
-- Those that the reader of an export makes or interprets are left out. A stage has none that is built in, and
-- takes `stage_name`, or `flow_iid` where it is a track event.
-- param with_args = true: write the source's own arguments
-- native: gather
WITH named AS (
  -- if $with_args
  SELECT key, regexp_replace(key, '^(args|debug)\.', '') AS name FROM (SELECT DISTINCT key FROM args)
  -- else
  SELECT '' AS key, '' AS name WHERE false
  -- end
)
SELECT
  *, dense_rank() OVER (ORDER BY name) AS iid,
  regexp_full_match(key,
    '(context_id|render_(target|pass|subpasses|stage_category)|command_buffer|submission_id|hw_queue_id|upid)(_name)?'
  ) AS is_built_in,
  CASE WHEN $flows AND NOT is_built_in THEN iid END AS flow_iid,
  CASE WHEN NOT $flows AND NOT is_built_in THEN name END AS stage_name
FROM named
WHERE NOT regexp_matches(name, '^(tpext_|gpu_correlation\.|(gpu_api|correlation_id|wait_primitive)$)');
