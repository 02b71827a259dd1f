-- The packets of an export. Columns and the keys of structs are the names of Perfetto's fields.
-- The file has them in order of part, time, turn and position.
-- Each file of this folder is one step, and a CTE of this query.
-- param bins = 0: every change of memory and of queue depth
-- param by = 'link': every link of the critical path
WITH packet AS (
  SELECT * FROM head_packet
  UNION ALL BY NAME SELECT * FROM event_packet
  UNION ALL BY NAME SELECT * FROM stage_packet
)
SELECT
  coalesce(part, 4) AS _part, turn AS _turn, position AS _position, $sequence AS trusted_packet_sequence_id,
  * EXCLUDE (part, turn, position) REPLACE (timestamp + $shift_ns AS timestamp)
FROM packet;
