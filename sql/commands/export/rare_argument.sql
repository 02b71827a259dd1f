-- How the arguments that are neither integers nor strings are written. A render stage can hold only text, and names
-- its keys in full.
-- param with_args = true: write them
-- native: sort
-- if $with_args
WITH stage AS (
  SELECT arg_set_id, NOT $flows AS on_stage FROM kept_slice WHERE is_stage
)
SELECT
  args.id AS _id, CASE WHEN on_stage THEN named.name END AS name, named.iid AS name_iid, real_value AS double_value,
  CASE WHEN value_type <> 'real' OR on_stage THEN display_value END AS string_value
FROM args
JOIN argument_key AS named ON named.key = args.key
LEFT JOIN stage USING (arg_set_id)
WHERE value_type <> 'int' AND value_type <> 'string' AND value_type <> 'null' -- quicker than NOT IN
  AND CASE WHEN on_stage IS NULL THEN true ELSE NOT is_built_in
    AND (NOT on_stage OR int_value IS NOT NULL OR real_value IS NOT NULL OR args.string_value IS NOT NULL) END
  -- if $phase or $from_ts or $to_ts
  AND args.arg_set_id IN (SELECT arg_set_id FROM kept_slice)
  -- end
-- else
SELECT NULL AS _id, NULL AS name, NULL AS name_iid, NULL AS double_value, NULL AS string_value WHERE false
-- end
