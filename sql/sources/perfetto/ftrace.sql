-- The kernel's events: their times and threads, GPU levels, work periods, and atrace's slices and counters.

-- An event is of one kind, and makes at most one slice. These claim to be several.
CREATE VIEW crowded_event AS
WITH content AS (
  SELECT parent FROM ftrace_print
  UNION ALL SELECT parent FROM work_period
  UNION ALL SELECT parent FROM drm_job
  UNION ALL SELECT parent FROM adreno_batch
  UNION ALL SELECT parent FROM drm_vblank
  UNION ALL SELECT parent FROM dma_fence
)
SELECT parent AS id FROM content GROUP BY parent HAVING count(*) > 1;

-- Times are on the boot clock, unless the bundle names the raw monotonic one (4), or one of its own with a reading of
-- both.
-- native: retime hop
CREATE TABLE ftrace_time AS
SELECT
  event.id, event.packet, bundle.machine, event.pid AS tid, clock.id AS clock,
  TRY(event.timestamp + CASE WHEN ftrace_clock IN (2, 3) THEN coalesce(boot_timestamp - ftrace_timestamp, 0)
    ELSE 0 END) AS ts
FROM ftrace_event AS event
JOIN ftrace_bundle AS bundle ON bundle.id = event.parent
LEFT JOIN builtin_clock AS clock
  ON clock.machine = coalesce(bundle.machine, 0) AND clock.clock_id = CASE ftrace_clock WHEN 4 THEN 5 ELSE 6 END
WHERE event.id NOT IN (SELECT id FROM crowded_event);

CREATE VIEW ftrace AS
SELECT id AS event_row, _ftrace_id(id) AS slice_id, packet + id / 1e10 AS position, ts, machine, tid
FROM ftrace_time
WHERE _is_time(ts);

CREATE VIEW ftrace_on_thread AS
SELECT ftrace.*, thread.utid, thread.upid, thread.key AS thread_key
FROM ftrace
LEFT JOIN thread_by_tid AS thread ON thread.tid = _on_machine(machine, ftrace.tid);

-- when: ftrace_event
CREATE VIEW extent AS
SELECT unnest([min(ts), max(ts)]) AS ts FROM ftrace;

-- Perfetto meets threads in time order.
-- when: ftrace_event
CREATE VIEW seen__ftrace AS
SELECT 1e10 + row_number() OVER (ORDER BY min(ts), tid) AS position, machine, tid FROM ftrace GROUP BY machine, tid;

-- when: ftrace_event
CREATE VIEW stats__ftrace AS
SELECT 'tpext_time_out_of_range' AS name, count(*) AS value FROM ftrace_time WHERE NOT coalesce(_is_time(ts), false)
UNION ALL
SELECT 'tpext_packet_malformed', count(*) FROM crowded_event
UNION ALL
SELECT 'ftrace_cpu_has_data_loss', count(*) FROM ftrace_bundle WHERE lost_events = 1;

-- when: ftrace_frequency
CREATE VIEW gpu_level__frequency AS
SELECT slice_id AS position, ts, machine, gpu_id, coalesce(state, gpu_freq * 1000)::DOUBLE AS value
FROM ftrace_frequency
JOIN ftrace ON event_row = parent;

-- The kernel reports a process's total once more after it has gone, so those of freed or unknown processes are left
-- out.
-- when: ftrace_memory
CREATE VIEW gpu_level__memory AS
SELECT slice_id AS position, ts, machine, gpu_id, coalesce(pid, 0) AS pid, size::DOUBLE AS value
FROM ftrace_memory AS total
JOIN ftrace ON event_row = parent
ANTI JOIN freed_process AS freed ON freed.key = _on_machine(ftrace.machine, total.pid) AND freed.free_ts <= ftrace.ts
WHERE _on_machine(machine, coalesce(pid, 0)) IN (SELECT process_by_pid.pid FROM process_by_pid);

CREATE VIEW freed_process AS
SELECT _on_machine(machine, pid) AS key, max(ts) AS free_ts
FROM process_free
JOIN ftrace ON event_row = parent
GROUP BY 1;

-- native: retime hop
CREATE TABLE timed_period AS
SELECT
  slice_id AS id, period.packet, start_time_ns AS ts, clock.id AS clock, ftrace.machine,
  coalesce(gpu_id, 0) AS gpu_id, uid,
  TRY(end_time_ns - start_time_ns) AS dur, total_active_duration_ns AS active_dur
FROM work_period AS period
JOIN ftrace ON event_row = parent
LEFT JOIN builtin_clock AS clock ON clock.machine = coalesce(ftrace.machine, 0) AND clock.clock_id = 5;

-- when: work_period
CREATE VIEW mark__period AS
SELECT
  id, _key(('period', machine, gpu_id, uid)) AS track, ts, dur, 2::TINYINT AS kind,
  printf('%%%.2f', 100 * active_dur::DOUBLE / dur) AS name
FROM timed_period
WHERE _is_stage(ts, dur) AND dur > 0;

-- when: work_period
CREATE VIEW track_def__period AS
SELECT
  _key(('period', machine, gpu_id, uid)) AS key, 'android_gpu_work_period' AS type, gpu_id, machine AS machine_id,
  min(packet) AS position
FROM timed_period
GROUP BY machine, gpu_id, uid;

-- when: work_period
CREATE VIEW gpu_seen__period AS
SELECT machine, gpu_id, packet AS position FROM timed_period;

-- atrace writes lines like `B|pid|name`, `E|pid`, `I|pid|name`, `C|pid|name|value` and `S|pid|name|cookie`.
-- when: ftrace_print
CREATE TABLE atrace AS
WITH line AS (
  SELECT ftrace.*, rtrim(buf, chr(10)) AS text, string_split(text, '|') AS parts
  FROM ftrace_print
  JOIN ftrace ON event_row = parent
)
SELECT
  * EXCLUDE (text, parts), parts[1] AS letter, TRY_CAST(parts[2] AS BIGINT) AS pid,
  CASE WHEN letter IN ('B', 'I') THEN array_to_string(parts[3:], '|') WHEN letter <> 'E' THEN parts[3] END AS name,
  parts[4] AS value,
  letter = 'E' OR (pid IS NOT NULL
    AND (letter IN ('B', 'I') OR (letter IN ('S', 'F', 'C') AND TRY_CAST(value AS DOUBLE) IS NOT NULL))) AS is_read,
  _key((CASE letter WHEN 'C' THEN 'counter' ELSE value END, machine, pid, name)) AS key
FROM line;

-- when: atrace
CREATE VIEW seen__atrace AS
SELECT min(position) AS position, machine, pid, tid FROM atrace WHERE is_read AND pid <> 0 GROUP BY machine, pid, tid;

-- when: atrace
CREATE VIEW mark__atrace AS
SELECT
  slice_id AS id, CASE WHEN letter IN ('S', 'F') THEN atrace.key ELSE thread.key END AS track, ts, name,
  CASE WHEN letter IN ('B', 'S') THEN 0 WHEN letter = 'I' THEN 2 ELSE 1 END::TINYINT AS kind, true AS is_scope
FROM atrace
JOIN thread_by_tid AS thread ON thread.tid = _on_machine(machine, atrace.tid)
WHERE is_read AND letter <> 'C';

-- when: atrace
CREATE VIEW counter_value__atrace AS
SELECT ts, key AS track, value::DOUBLE AS value, slice_id AS position FROM atrace WHERE is_read AND letter = 'C';

-- when: atrace
CREATE VIEW track_def__atrace AS
SELECT
  key, name, process.upid, machine AS machine_id, letter = 'C' AS is_counter, min(position) AS position,
  CASE letter WHEN 'C' THEN 'atrace_counter' ELSE 'atrace_async_slice' END AS type,
  CASE letter WHEN 'S' THEN _key(('atrace', process.upid, name)) END AS group_key
FROM atrace
LEFT JOIN process_by_pid AS process ON process.pid = _on_machine(machine, atrace.pid)
WHERE is_read AND letter IN ('S', 'C')
GROUP BY key, name, process.upid, machine, letter;

-- when: atrace
CREATE VIEW info_stats__atrace AS
SELECT 'tpext_unread_atrace' AS name, count(*) AS value FROM atrace WHERE is_read IS NOT true;
