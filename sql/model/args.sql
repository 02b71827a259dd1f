-- Every key and value. A track's dimensions come from its owners.

CREATE VIEW _dimension_arg AS
SELECT 'dimension' AS owner, track.id AS owner_id, unnest([0, 1, 2, 3]) AS position,
  unnest(['utid', 'upid', 'ugpu', 'gpu']) AS key,
  unnest([track.utid, track.upid, track.ugpu, gpu.gpu]) AS int_value
FROM _track AS track
LEFT JOIN gpu USING (ugpu);

-- This can have ten times as many rows as `slice`, so it is sorted once, and holds nothing that a view can add.
CREATE TABLE _given_arg AS
SELECT _arg_set(owner, owner_id) AS arg_set_id, key, flat_key, int_value, real_value, string_value, value_type
FROM (SELECT * FROM staged.arg UNION ALL BY NAME SELECT * FROM _dimension_arg WHERE int_value IS NOT NULL)
WHERE key IS NOT NULL AND owner_id IS NOT NULL
ORDER BY arg_set_id, position, key;

-- Of a set's rows with one key, the last wins.
CREATE TABLE _repeated_key AS
SELECT arg_set_id, key, max(rowid) AS last_id FROM _given_arg GROUP BY arg_set_id, key HAVING count(*) > 1;

-- when: _repeated_key
CREATE TABLE _arg AS
SELECT given.rowid AS id, given.*
FROM _given_arg AS given
LEFT JOIN _repeated_key AS repeated USING (arg_set_id, key)
WHERE last_id IS NULL OR last_id = given.rowid
ORDER BY id;

CREATE VIEW _arg AS
SELECT rowid AS id, * FROM _given_arg;

CREATE VIEW args AS
SELECT
  * REPLACE (
    coalesce(flat_key, CASE WHEN contains(key, '[') THEN regexp_replace(key, '\[\d+\]', '', 'g')
      ELSE key END) AS flat_key,
    coalesce(value_type, CASE
      WHEN int_value IS NOT NULL THEN 'int'
      WHEN real_value IS NOT NULL THEN 'real'
      WHEN string_value IS NOT NULL THEN 'string'
      ELSE 'null'
    END) AS value_type
  ),
  CASE
    WHEN value_type = 'bool' THEN (int_value <> 0)::VARCHAR
    WHEN value_type = 'uint' AND int_value < 0 THEN _unsigned(int_value)::VARCHAR
    WHEN value_type = 'pointer' THEN printf('0x%x', _unsigned(int_value))
    ELSE coalesce(string_value, int_value::VARCHAR, real_value::VARCHAR)
  END AS display_value
FROM _arg;

-- The number that a 64-bit id had before it was stored with the same bits in a BIGINT.
CREATE MACRO _unsigned(value) AS (value::HUGEINT + CASE WHEN value < 0 THEN 18446744073709551616 ELSE 0 END)::UBIGINT;
