-- Steps, grids, failed allocations, and where in the Python program a call was made.

CREATE VIEW phase AS
SELECT id, regexp_replace(name, '^ProfilerStep#', 'step ') AS name, 'step' AS kind, ts, dur
FROM span
WHERE _is_step_mark(name) AND cat IS DISTINCT FROM 'gpu_user_annotation';

-- when: record.grid_blocks
CREATE VIEW grid AS
SELECT work.id, grid_blocks AS blocks, block_threads AS threads, multiprocessors
FROM work
JOIN record USING (id)
LEFT JOIN device ON device.gpu = work.device
WHERE kind = 'compute' AND grid_blocks > 0;

-- when: record.memory_bytes
CREATE VIEW error AS
SELECT
  ts, 'out_of_memory' AS kind, memory_bytes AS bytes, id AS seq, coalesce(memory_device_id, 0) AS gpu_id,
  concat('PyTorch ran out of GPU memory', ' with ' || memory_allocated || ' bytes allocated',
    ' and ' || memory_reserved || ' reserved') AS message
FROM record
WHERE name = '[OutOfMemory]' AND memory_device_type <> 0 AND _is_time(ts);

-- The profiler names a frame `file(line): function`, where the line is the function's first.
CREATE VIEW python_file AS
SELECT name, unnest(regexp_extract(name, '^(.*)\((\d+)\): (.*)$', ['file', 'line', 'function']))
FROM (SELECT DISTINCT name FROM span WHERE cat = 'python_function');

CREATE TABLE python_name AS
SELECT name, function || ' ' || file || ':' || line AS frame, file IN (SELECT file FROM users_file) AS is_users
FROM python_file
WHERE file <> '';

-- Frames, with the calls and the long slices that get a site. One on a thread with no frames, as in the backward pass,
-- is put under the frames of the main thread.
-- native: nest
CREATE TABLE python_stack AS
WITH frame AS MATERIALIZED (
  SELECT id, tid, ts, dur, frame, is_users FROM span JOIN python_name USING (name) WHERE cat = 'python_function'
),
framed AS (
  SELECT tid, count(*) AS frames FROM frame GROUP BY tid
)
SELECT id, tid AS track, ts, 2 AS kind, dur, -dur AS tie, frame AS name, is_users AS is_scope FROM frame
UNION ALL
SELECT id, coalesce(framed.tid, (SELECT arg_max(tid, (frames, tid)) FROM framed)), ts, 2, 0, 1, NULL, false
FROM (
  SELECT id, tid, ts FROM call
  UNION ALL
  SELECT id, tid, ts FROM span WHERE cat IN ('user_annotation', 'cpu_op', 'python_function') AND dur >= 200_000
)
LEFT JOIN framed USING (tid);

-- `tpext run` records no frames. It lists the stacks that it took in another step, with the times of their events.
-- when: taken_site
CREATE TABLE call_site AS
WITH site AS (
  SELECT site_ts::HUGEINT - coalesce(
    (SELECT min(int_value) FROM metadata WHERE name = 'kineto.baseTimeNanoseconds'), 0) AS ts, min(site_stack) AS number
  FROM taken_site
  GROUP BY site_ts
),
host AS (
  SELECT id, ts FROM call
  UNION ALL
  SELECT id, ts FROM span WHERE cat IN ('user_annotation', 'cpu_op')
)
SELECT id, split_part(stack, chr(10), 1) AS location, stack FROM host JOIN site USING (ts) JOIN taken_stack USING (number);

-- Many frames have one stack, so each is first given a hash of it, and the text is made once for each hash.
-- when: python_name
CREATE TABLE call_site AS
WITH RECURSIVE path(id, name, path, outer_path) AS (
  SELECT id, name, hash(name), NULL::UBIGINT FROM python_stack WHERE depth = 0 AND name IS NOT NULL
  UNION ALL
  SELECT frame.id, frame.name, hash(path, frame.name), path
  FROM path
  JOIN python_stack AS frame ON frame.parent_id = path.id
  WHERE frame.name IS NOT NULL AND depth < 256
),
step AS MATERIALIZED (SELECT DISTINCT path, outer_path, name FROM path),
text(path, stack) AS (
  SELECT path, name FROM step WHERE outer_path IS NULL
  UNION ALL
  SELECT step.path, name || chr(10) || stack FROM text JOIN step ON outer_path = text.path
)
SELECT call.id, scope_name AS location, stack
FROM python_stack AS call
LEFT JOIN path ON path.id = call.parent_id
LEFT JOIN text USING (path)
WHERE call.name IS NULL AND call.parent_id IS NOT NULL;
