-- A slice's own arguments, then tpext's. Keys that the reader of an export makes or interprets are left out.
WITH own AS (
  SELECT slice.number, args.*, regexp_replace(key, '^(args|debug)\.', '') AS bare_key
  FROM kept_slice AS slice
  JOIN args ON args.arg_set_id = slice.arg_set_id
  WHERE display_value IS NOT NULL
    AND NOT regexp_matches(bare_key, '^(tpext_|gpu_correlation\.|(gpu_api|correlation_id|wait_primitive)$)')
    AND NOT (slice.is_stage AND regexp_matches(key, '^(context_id|render_(target|pass|subpasses|stage_category)|command_buffer|submission_id|hw_queue_id|upid)(_name)?$'))
)
SELECT
  number, id AS position, bare_key AS name, display_value AS text,
  CASE value_type WHEN 'int' THEN int_value END AS int_value, real_value
FROM own
UNION ALL BY NAME
SELECT number, name, value AS text FROM fact;
