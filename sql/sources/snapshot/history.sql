-- The allocator's history, with its stacks and the program's annotations. The history may lack its beginning, or be
-- empty; `segment` and `segment_block` give the state at its end.

CREATE VIEW sized_entry AS
SELECT entry.*, try((time_us::BIGINT - first_us) * 1000) AS stated_ts, first_us IS NULL AS is_untimed
FROM entry
CROSS JOIN start
WHERE size BETWEEN 0 AND 1::BIGINT << 53 AND (is_untimed OR stated_ts BETWEEN 0 AND 1e16)
  AND (addr IS NOT NULL OR action IN ('oom', 'snapshot'));

-- The order of a GPU's entries is exact, so no time may lie before an earlier entry's.
CREATE TABLE history AS
SELECT
  id::BIGINT AS id, device::BIGINT AS device, action, addr::BIGINT AS address, size::BIGINT AS size, device_free,
  stack_id, stated_ts, is_untimed,
  CASE WHEN is_untimed THEN id * 1000::BIGINT ELSE max(stated_ts) OVER (PARTITION BY device ORDER BY id) END AS ts
FROM sized_entry;

CREATE VIEW stats__history AS
SELECT unnest([
  {name: 'tpext_snapshot_entry_unreadable', value: (SELECT count(*) FROM entry) - count(*)},
  {name: 'tpext_snapshot_untimed', value: count(*) FILTER (is_untimed)},
  {name: 'tpext_snapshot_time_raised', value: count(*) FILTER (ts > stated_ts)}
], recursive := true)
FROM history;

CREATE VIEW extent AS
SELECT unnest([min(ts), max(ts)]) AS ts FROM history HAVING count(*) > 0;

-- Frames of C++ are left out.
CREATE VIEW python_file AS
SELECT frame_id, filename AS file, name || ' ' || filename || ':' || line AS frame
FROM python_frame
WHERE line > 0 AND NOT regexp_matches(filename, '^\?*$|\.(c|cc|cpp|cu|cuh|h|hpp|S)$');

CREATE TABLE stack AS
SELECT
  stack_id, arg_min(frame, position) FILTER (users.file IS NOT NULL) AS location,
  string_agg(frame, chr(10) ORDER BY position) AS stack
FROM stack_frame
JOIN python_file USING (frame_id)
LEFT JOIN users_file AS users ON users.file = python_file.file
GROUP BY stack_id;

-- An annotation ends with the next mark of its name at its depth.
CREATE VIEW phase AS
WITH timed AS (
  SELECT id, name, stage, device, try((time_us::BIGINT - first_us) * 1000) AS ts
  FROM annotation
  CROSS JOIN start
  WHERE ts BETWEEN 0 AND 1e16 AND stage IN ('START', 'END')
),
nested AS (
  SELECT *, (stage = 'END')::INTEGER + sum(CASE stage WHEN 'END' THEN -1 ELSE 1 END)
    OVER (PARTITION BY name ORDER BY ts, id) AS height
  FROM timed
)
SELECT
  id, regexp_replace(name, '^ProfilerStep#', 'step ') AS name, ts,
  CASE WHEN prefix(name, 'ProfilerStep#') THEN 'step' ELSE 'mark' END AS kind,
  coalesce(lead(ts) OVER (PARTITION BY nested.name, height ORDER BY ts, id) - ts, -1) AS dur
FROM nested
QUALIFY stage = 'START';

CREATE VIEW gpu AS
SELECT device AS ugpu, device AS gpu
FROM (SELECT device FROM history UNION SELECT device FROM segment)
WHERE device BETWEEN 0 AND 1e6;

CREATE VIEW capability AS
SELECT unnest([
  {name: 'stages', recorded: false, note: 'a memory snapshot holds only memory; `tpext run` records GPU work'},
  {name: 'buffers', recorded: true, note: CASE WHEN NOT EXISTS (SELECT 1 FROM entry) THEN
    'only those alive at its end; for their history call torch.cuda.memory._record_memory_history() first' END},
  {name: 'phases', recorded: EXISTS (SELECT 1 FROM annotation), note: CASE WHEN NOT EXISTS (SELECT 1 FROM annotation)
    THEN 'mark them with torch.profiler.record_function' END}
], recursive := true);
