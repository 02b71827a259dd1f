-- Threads and processes. As in trace_processor, every event makes its own, every process has a main thread,
-- and 0 is the idle task.

CREATE TABLE thread_key AS
WITH seen AS (
  SELECT pid_key, unnest([pid_key, event.tid_key]) AS tid_key, min(id) AS first_id
  FROM event
  GROUP BY pid_key, event.tid_key
  UNION ALL
  SELECT 0, 0, -1
),
distinct_thread AS (
  SELECT pid_key, tid_key, min(first_id) AS first_id, min(min(first_id)) OVER (PARTITION BY pid_key) AS process_first_id
  FROM seen
  GROUP BY pid_key, tid_key
)
SELECT pid_key, tid_key, first_id,
  row_number() OVER (ORDER BY first_id, tid_key <> pid_key) - 1 AS utid,
  dense_rank() OVER (ORDER BY process_first_id) - 1 AS upid
FROM distinct_thread;

CREATE VIEW thread_event AS
SELECT event.*, utid, upid FROM event JOIN thread_key USING (pid_key, tid_key);

-- The latest of what metadata events say about each thread.
CREATE TABLE thread_fact AS
SELECT utid, upid, name AS fact, given_name, sort_index, coalesce(ts, 0) AS ts, id
FROM thread_event
WHERE letter = 'M' AND CASE
  WHEN name IN ('thread_name', 'process_name') THEN given_name <> ''
  WHEN name IN ('thread_sort_index', 'process_sort_index') THEN sort_index IS NOT NULL
END
QUALIFY row_number() OVER (PARTITION BY name,
  CASE WHEN name LIKE 'thread%' THEN utid ELSE upid END ORDER BY coalesce(ts, 0) DESC, id DESC) = 1;

-- An id that is a string becomes the name, and gets a number above any that a system gives out.
CREATE VIEW process AS
SELECT
  main.upid,
  CASE WHEN pid_key < 0 THEN 1_000_000_000 + main.upid ELSE pid_key END AS pid,
  coalesce(fact.given_name, record.pid_text) AS name,
  main.upid = 0 AS is_idle
FROM (SELECT upid, pid_key, min(first_id) AS first_id FROM thread_key GROUP BY upid, pid_key) AS main
LEFT JOIN record ON record.id = main.first_id
LEFT JOIN thread_fact AS fact ON fact.upid = main.upid AND fact.fact = 'process_name';

CREATE VIEW thread AS
SELECT
  thread_key.utid, thread_key.upid,
  CASE
    WHEN tid_key >= 0 THEN tid_key
    WHEN tid_key = pid_key THEN 1_000_000_000 + thread_key.upid
    ELSE 2_000_000_000 + thread_key.utid
  END AS tid,
  coalesce(fact.given_name,
    CASE WHEN tid_key <> pid_key OR record.tid_text = record.pid_text THEN record.tid_text END) AS name,
  thread_key.utid = 0 AS is_idle
FROM thread_key
LEFT JOIN record ON record.id = thread_key.first_id
LEFT JOIN thread_fact AS fact ON fact.utid = thread_key.utid AND fact.fact = 'thread_name';

CREATE VIEW arg__sort_index AS
SELECT
  split_part(fact, '_', 1) AS owner,
  CASE fact WHEN 'thread_sort_index' THEN utid ELSE upid END AS owner_id,
  fact || '_hint' AS key,
  sort_index AS int_value
FROM thread_fact
WHERE fact LIKE '%sort_index';
