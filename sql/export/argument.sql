-- A slice's own arguments, then tpext's. `on_stage` tells those of a render stage, which can hold only text.
-- param with_args = true: write the source's own arguments
SELECT
  number, NOT $flows AND is_stage AS on_stage, name, value AS text,
  NULL::BIGINT AS position, NULL::BIGINT AS int_value, NULL::DOUBLE AS real_value
FROM (SELECT * FROM fact UNION ALL SELECT * FROM detail)
-- if $with_args
UNION ALL BY NAME
SELECT
  slice.number, NOT $flows AND slice.is_stage AS on_stage, named.name, args.id AS position,
  CASE WHEN on_stage OR value_type NOT IN ('int', 'real') THEN display_value END AS text,
  CASE value_type WHEN 'int' THEN int_value END AS int_value, real_value
FROM args
JOIN argument_key AS named ON named.key = args.key
JOIN kept_slice AS slice ON slice.arg_set_id = args.arg_set_id
WHERE value_type <> 'null' AND NOT (slice.is_stage AND named.is_built_in)
-- end
