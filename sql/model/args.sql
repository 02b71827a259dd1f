-- Every key and value. A track's dimensions come from its owners.

CREATE VIEW _dimension_arg AS
SELECT * FROM (
  SELECT 'dimension' AS owner, track.id AS owner_id, unnest([0, 1, 2, 3]) AS position,
    unnest(['utid', 'upid', 'ugpu', 'gpu']) AS key,
    unnest([track.utid, track.upid, track.ugpu, gpu.gpu]) AS int_value
  FROM _track AS track
  LEFT JOIN gpu USING (ugpu)
) WHERE int_value IS NOT NULL;

-- tpext/build/args.py makes `_arg` of those and of the sources' `arg`.
CREATE VIEW args AS
SELECT
  id, set_id AS arg_set_id, key, int_value, string_value, real AS real_value, value_type,
  coalesce(flat_key, CASE WHEN contains(key, '[') THEN regexp_replace(key, '\[\d+\]', '', 'g') ELSE key END)
    AS flat_key,
  _display_value(value_type, int_value, real, string_value) AS display_value
FROM (SELECT *, coalesce(real_value, try_cast(real_text AS DOUBLE)) AS real FROM _arg);

CREATE MACRO _value_type(given, whole, real, text) AS coalesce(given::VARCHAR, CASE
  WHEN whole IS NOT NULL THEN 'int' WHEN real IS NOT NULL THEN 'real' WHEN text IS NOT NULL THEN 'string' ELSE 'null'
END);

CREATE MACRO _display_value(type, whole, real, text) AS CASE
  WHEN type = 'bool' THEN (whole <> 0)::VARCHAR
  WHEN type = 'uint' AND whole < 0 THEN _unsigned(whole)::VARCHAR
  WHEN type = 'pointer' THEN printf('0x%x', _unsigned(whole))
  ELSE coalesce(text, whole::VARCHAR, real::VARCHAR)
END;

-- The number that a 64-bit id had before it was stored with the same bits in a BIGINT.
CREATE MACRO _unsigned(value) AS (value::HUGEINT + CASE WHEN value < 0 THEN 18446744073709551616 ELSE 0 END)::UBIGINT;

-- Perfetto's function, for DuckDB's SQL. A column has one type here, so the value is text.
CREATE MACRO extract_arg(wanted_set, wanted_key) AS (
  SELECT any_value(own_value)
  FROM (SELECT arg_set_id AS own_set, key AS own_key, display_value AS own_value FROM args)
  WHERE own_set = wanted_set AND own_key = wanted_key
);
