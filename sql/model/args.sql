-- Every key and value. A track's dimensions come from its owners.

CREATE VIEW _dimension_arg AS
SELECT 'dimension' AS owner, track.id AS owner_id, unnest([0, 1, 2, 3]) AS position,
  unnest(['utid', 'upid', 'ugpu', 'gpu']) AS key,
  unnest([track.utid, track.upid, track.ugpu, gpu.gpu]) AS int_value
FROM _track AS track
LEFT JOIN gpu USING (ugpu);

CREATE TABLE args AS
WITH given AS (
  SELECT * FROM staged.arg
  UNION ALL BY NAME
  SELECT * FROM _dimension_arg WHERE int_value IS NOT NULL
),
typed AS (
  SELECT
    _arg_set(owner, owner_id) AS arg_set_id, position, key, int_value, real_value, string_value,
    coalesce(flat_key, CASE WHEN contains(key, '[') THEN regexp_replace(key, '\[\d+\]', '', 'g') ELSE key END) AS flat_key,
    coalesce(value_type, CASE
      WHEN int_value IS NOT NULL THEN 'int'
      WHEN real_value IS NOT NULL THEN 'real'
      WHEN string_value IS NOT NULL THEN 'string'
      ELSE 'null'
    END) AS value_type
  FROM given
  WHERE key IS NOT NULL AND owner_id IS NOT NULL
  QUALIFY row_number() OVER (PARTITION BY owner, owner_id, key ORDER BY position DESC) = 1
)
SELECT
  row_number() OVER (ORDER BY arg_set_id, position, key) - 1 AS id,
  *,
  CASE value_type
    WHEN 'bool' THEN (int_value <> 0)::VARCHAR
    WHEN 'uint' THEN _unsigned(int_value)::VARCHAR
    WHEN 'pointer' THEN printf('0x%x', _unsigned(int_value))
    ELSE coalesce(string_value, int_value::VARCHAR, real_value::VARCHAR)
  END AS display_value
FROM typed
ORDER BY id;

-- The number that a 64-bit id had before it was stored with the same bits in a BIGINT.
CREATE MACRO _unsigned(value) AS (value::HUGEINT + CASE WHEN value < 0 THEN 18446744073709551616 ELSE 0 END)::UBIGINT;
