-- The packets of an export, in file order. Columns and the keys of structs are the names of Perfetto's fields.
-- Each file of this folder is one step, and a CTE of this query.
-- param bins = 0: every change of memory and of queue depth
-- param by = 'link': every link of the critical path
WITH packet AS (
  SELECT * FROM head_packet
  UNION ALL BY NAME SELECT * FROM event_packet
  UNION ALL BY NAME SELECT * FROM stage_packet
)
SELECT * EXCLUDE (part, turn, position) REPLACE (timestamp + $shift_ns AS timestamp)
FROM packet
ORDER BY part NULLS LAST, packet.timestamp, turn, position;
