-- Args and counters. A second pass over the file reads the spans into `args` and `counter_value`.

-- An end's args come after its begin's, and so win.
CREATE VIEW arg_span AS
SELECT _arg_set('slice', slice_id) AS id, args_start AS start, args_size AS size
FROM nested
JOIN record USING (id)
WHERE kind <= 2 AND slice_id IS NOT NULL AND args_size > 2
ORDER BY kind = 1, args_start;

CREATE VIEW counter_span AS
SELECT id, args_start AS start, args_size AS size FROM event WHERE letter = 'C' AND args_size > 2 ORDER BY id;

-- Each member of a counter event's args is a counter of its process.
CREATE VIEW counter_member AS
SELECT
  ts, upid, position,
  concat(name, ' id: ' || nullif(ref_text, ''), ' ', key[len('args.') + 1:]) AS name,
  CASE
    WHEN depth > 1 THEN NULL
    WHEN value_type = 'int' THEN int_value
    WHEN value_type = 'uint' THEN int_value + 2 ** 64
    WHEN value_type = 'real' THEN try_cast(real_text AS DOUBLE)
    WHEN regexp_full_match(string_value, '[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?') THEN try_cast(string_value AS DOUBLE)
  END AS value
FROM counter_value
JOIN thread_event USING (id);

-- when: counter_value
-- local: upid, name
CREATE TABLE counter AS
SELECT *, min(position) OVER (PARTITION BY upid, name) * 8 + 5 AS track_id FROM counter_member WHERE value IS NOT NULL;

-- when: counter_value
CREATE VIEW track__counter AS
SELECT DISTINCT track_id AS id, name, 'json_counter' AS type, upid, true AS is_counter FROM counter;

-- when: counter_value
CREATE VIEW stats__counters AS
SELECT 'tpext_counter_not_number' AS name, (SELECT count(*) FROM counter_value) - count(*) AS value FROM counter;
