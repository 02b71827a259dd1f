-- The source's own arguments, for a trace that does not hold them as a frame.
-- param with_args = true: write them
-- native: sort
-- if $with_args
SELECT arg_set_id AS set_id, id, key, value_type, int_value, string_value
FROM args
  -- if $phase or $from_ts or $to_ts
WHERE arg_set_id IN (SELECT arg_set_id FROM kept_slice)
  -- end
-- else
SELECT NULL AS set_id, NULL AS id, NULL AS key, NULL AS value_type, NULL AS int_value, NULL AS string_value WHERE false
-- end
