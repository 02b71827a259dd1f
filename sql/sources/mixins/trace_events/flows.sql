-- Flow events, for the rules in ../pairing/flows.sql. An id that is a string is hexadecimal.

CREATE MACRO _flow_id(number, text) AS CASE
  WHEN text IS NULL THEN _unsigned(number)
  ELSE try_cast('0x' || regexp_replace(text, '^0[xX]', '') AS UBIGINT)
END;

-- `s`, `t` and `f` match on id, category and name. A slice with a `bind_id` matches on that alone.
CREATE TABLE flow_mention AS
SELECT
  nested.id, nested.ts, nested.tie, nested.slice_id,
  CASE WHEN kind >= 3 THEN nested.name END AS name,
  CASE WHEN kind >= 3 THEN category END AS category,
  CASE WHEN kind >= 3 THEN _flow_id(ref_number, ref_text) ELSE _flow_id(bind_number, bind_text) END AS flow_id,
  kind >= 3 AS is_event,
  CASE
    WHEN letter = 's' THEN 'start'
    WHEN letter = 't' THEN 'step'
    WHEN letter = 'f' THEN CASE kind WHEN 4 THEN 'next' ELSE 'end' END
    WHEN flow_out IS NULL THEN 'end'
    WHEN flow_in IS NULL THEN 'start'
    ELSE 'step'
  END AS role
FROM nested
JOIN (
  SELECT id, ref_number, ref_text, bind_number, bind_text, flow_in, flow_out
  FROM record
  WHERE prefix(ph, 's') OR prefix(ph, 't') OR prefix(ph, 'f') OR coalesce(flow_in, flow_out) IS NOT NULL
) USING (id)
WHERE kind >= 3 OR (letter IN ('B', 'X', 'b', 'n') AND coalesce(flow_in, flow_out) IS NOT NULL);

CREATE VIEW flow_mark AS
SELECT
  role, mention.ts, mention.slice_id, bound.ts AS slice_ts, mention.name, mention.category,
  row_number() OVER (ORDER BY mention.ts, coalesce(mention.tie, 0), mention.id) AS position,
  (hash(flow_id, is_event, mention.category, mention.name) >> 1)::BIGINT AS key,
  try_cast(flow_id AS BIGINT) AS trace_id
FROM flow_mention AS mention
LEFT JOIN nested AS bound ON bound.id = mention.slice_id
WHERE flow_id IS NOT NULL;

CREATE VIEW flow_stats__ids AS
SELECT 'flow_invalid_id' AS name, count(*) AS value FROM flow_mention WHERE flow_id IS NULL;
