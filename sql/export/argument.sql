-- The source's own arguments. A render stage can hold only text, and names its keys in full.
-- param with_args = true: write them
-- native: sort
-- if $with_args
SELECT
  args.arg_set_id AS _set, args.id AS _position, CASE WHEN on_stage THEN named.name END AS name, named.iid AS name_iid,
  CASE value_type WHEN 'int' THEN int_value END AS int_value, real_value AS double_value,
  CASE WHEN value_type NOT IN ('int', 'real') OR (on_stage AND value_type = 'real') THEN display_value END
    AS string_value
FROM args
JOIN argument_key AS named ON named.key = args.key
JOIN (SELECT arg_set_id, is_stage, is_stage AND NOT $flows AS on_stage FROM kept_slice) AS slice USING (arg_set_id)
WHERE value_type <> 'null' AND NOT (is_stage AND is_built_in) AND (NOT on_stage OR display_value IS NOT NULL)
-- else
SELECT NULL AS _set, NULL AS name, NULL AS name_iid, NULL AS int_value, NULL AS double_value, NULL AS string_value
WHERE false
-- end
