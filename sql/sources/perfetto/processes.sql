-- Processes and threads. A second descriptor uuid for one pid or tid means that the id was reused.

-- Threads of sandboxed Chrome processes all count from 1, so their pid goes into their tid.
CREATE MACRO _chrome_tid(pid, tid, is_sandboxed) AS
  CASE WHEN is_sandboxed = 1 THEN (pid & 2147483647) * 4294967296 + (tid & 4294967295) ELSE tid END;

-- Every mention of a process or thread. Other files add theirs as `seen__*`.
CREATE VIEW seen AS
SELECT -1 AS position, NULL::BIGINT AS machine, 0::BIGINT AS pid, 0::BIGINT AS tid
UNION ALL SELECT packet, machine, pid, tid FROM descriptor WHERE pid IS NOT NULL
UNION ALL SELECT packet, machine, pid, NULL FROM old_process
UNION ALL SELECT packet, machine, pid, tid FROM old_thread
UNION ALL SELECT packet, machine, value, NULL FROM active_process;

-- when: tree_process, tree_thread
CREATE VIEW seen__tree AS
SELECT packet + id / 1e9 AS position, machine, ppid AS pid, NULL::BIGINT AS tid FROM listed_process
UNION ALL SELECT packet + (id + 0.5) / 1e9, machine, pid, NULL FROM listed_process
UNION ALL SELECT packet + 0.5 + id / 1e9, machine, tgid, tid FROM tree_thread;

CREATE TABLE sighting AS
SELECT coalesce(machine, 0) AS machine, pid, tid, min(position) AS position FROM seen GROUP BY 1, pid, tid;

-- `since` is the packet from which on a row is the one that its id means.
CREATE TABLE process_row AS
WITH life AS (
  SELECT
    coalesce(machine, 0) AS machine, pid, uuid, packet,
    row_number() OVER (PARTITION BY machine, pid ORDER BY packet) AS serial
  FROM descriptor
  WHERE pid IS NOT NULL AND tid IS NULL
),
known AS (
  SELECT machine, pid, min(position) AS position FROM sighting WHERE pid IS NOT NULL GROUP BY machine, pid
)
SELECT
  row_number() OVER (ORDER BY CASE WHEN serial > 1 THEN packet ELSE position END, machine, pid) - 1 AS upid,
  machine, pid, uuid,
  CASE WHEN serial > 1 THEN packet ELSE -1 END AS since,
  CASE WHEN serial > 1 THEN packet ELSE position END AS position
FROM known
LEFT JOIN life USING (machine, pid);

CREATE TABLE thread_row AS
WITH life AS (
  SELECT
    coalesce(machine, 0) AS machine, pid, tid, uuid, packet, is_separate,
    row_number() OVER (PARTITION BY machine, pid, tid ORDER BY packet) AS serial
  FROM descriptor
  WHERE tid IS NOT NULL
),
mention AS (
  SELECT machine, pid, tid, position FROM sighting WHERE pid IS NOT NULL AND tid IS NOT NULL
  UNION ALL SELECT machine, pid, pid, position - 1e-10 FROM process_row
),
known AS (
  SELECT machine, pid, tid, min(position) AS position FROM mention GROUP BY machine, pid, tid
  UNION ALL
  -- The kernel names a thread without its process.
  SELECT machine, pid, tid, position
  FROM sighting
  ANTI JOIN mention USING (machine, tid)
  WHERE pid IS NULL AND tid IS NOT NULL
),
numbered AS (
  SELECT
    row_number() OVER (ORDER BY CASE WHEN serial > 1 THEN packet ELSE position END, machine, tid, pid) - 1 AS utid,
    machine, pid, tid, uuid, is_separate,
    CASE WHEN serial > 1 THEN packet ELSE -1 END AS since,
    coalesce(packet, -1) AS packet
  FROM known
  LEFT JOIN life USING (machine, pid, tid)
)
SELECT
  numbered.* EXCLUDE (packet, is_separate), process.upid,
  CASE WHEN numbered.uuid IS NULL OR is_separate THEN _key(('thread', utid)) ELSE numbered.uuid END AS key
FROM numbered
ASOF LEFT JOIN process_row AS process
  ON process.machine = numbered.machine AND process.pid = numbered.pid AND process.since <= numbered.packet;

-- For packets that give an id alone, which is taken to mean its latest holder.
CREATE VIEW process_by_pid AS
SELECT _on_machine(nullif(machine, 0), pid) AS pid, max(upid) AS upid
FROM process_row
GROUP BY machine, process_row.pid;

CREATE VIEW thread_by_tid AS
SELECT
  _on_machine(nullif(machine, 0), tid) AS tid, max(utid) AS utid, arg_max(key, utid) AS key, arg_max(upid, utid) AS upid
FROM thread_row
GROUP BY machine, thread_row.tid;

-- A process with no command line is skipped, as Perfetto does.
CREATE TABLE listed_process AS
SELECT
  process.id, process.packet, process.machine, process.pid, process.ppid, process.uid,
  string_agg(word.value, ' ' ORDER BY word.id) AS cmdline,
  CASE count(*) WHEN 1 THEN split_part(any_value(word.value), ' ', 1) ELSE arg_min(word.value, word.id) END AS name
FROM tree_process AS process
JOIN tree_cmdline AS word ON word.parent = process.id
GROUP BY ALL;

-- Of a process's or thread's names, the strongest wins, and then the latest.
CREATE VIEW process_name AS
SELECT
  process.upid, coalesce(nullif(process_process_name, ''), _chrome_process(process_type),
    _chrome_process(process_chrome_process_type)) AS name,
  CASE WHEN process_process_name <> '' THEN 2 ELSE 1 END AS strength, packet AS position
FROM track_descriptor
JOIN process_row AS process USING (uuid)
UNION ALL
SELECT upid, _chrome_process(process_type), 3, packet
FROM track_descriptor
JOIN process_row USING (uuid)
WHERE process_type IN (2, 40)
UNION ALL
SELECT upid, coalesce(nullif(process_name, ''), _chrome_process(chrome_process_type)), 2, packet
FROM old_process
JOIN process_by_pid AS process ON process.pid = _on_machine(machine, old_process.pid)
UNION ALL
SELECT upid, name, 4, packet
FROM listed_process
JOIN process_by_pid AS process ON process.pid = _on_machine(machine, listed_process.pid);

CREATE VIEW thread_name AS
SELECT
  thread.utid, coalesce(nullif(thread_thread_name, ''), _chrome_thread(thread_type),
    _chrome_thread(thread_chrome_thread_type)) AS name,
  CASE WHEN thread_thread_name <> '' THEN 3 ELSE 2 END AS strength, packet AS position
FROM track_descriptor
JOIN thread_row AS thread USING (uuid)
UNION ALL
SELECT utid, coalesce(nullif(thread_name, ''), _chrome_thread(chrome_thread_type)), 3, packet
FROM old_thread
JOIN thread_row AS thread
  ON thread.machine = coalesce(old_thread.machine, 0) AND thread.pid = old_thread.pid AND thread.tid = old_thread.tid
UNION ALL
SELECT utid, name, 1, packet
FROM tree_thread
JOIN thread_by_tid AS thread ON thread.tid = _on_machine(machine, tree_thread.tid)
UNION ALL
SELECT 0, 'swapper', 0, 0;

CREATE MACRO _chrome_process(type) AS MAP {
  1: 'Browser', 2: 'Renderer', 3: 'Utility', 4: 'Zygote', 5: 'SandboxHelper', 6: 'Gpu',
  9: 'Service: network.mojom.NetworkService', 10: 'Service: tracing.mojom.TracingService',
  11: 'Service: storage.mojom.StorageService', 12: 'Service: audio.mojom.AudioService', 40: 'Extension Renderer'
}[type];

CREATE MACRO _chrome_thread(type) AS MAP {
  1: 'CrProcessMain', 2: 'ChromeIOThread', 3: 'ThreadPoolBackgroundWorker&', 4: 'ThreadPoolForegroundWorker&',
  5: 'ThreadPoolSingleThreadForegroundBlocking&', 6: 'ThreadPoolSingleThreadBackgroundBlocking&',
  7: 'ThreadPoolService',
  8: 'Compositor', 9: 'VizCompositorThread', 10: 'CompositorTileWorker&', 11: 'ServiceWorkerThread&',
  12: 'NetworkService',
  13: 'Chrome_ChildIOThread', 14: 'Chrome_IOThread', 15: 'CrBrowserMain', 16: 'CrRendererMain', 17: 'CrUtilityMain',
  18: 'CrGpuMain', 19: 'CacheThread_BlockFile', 20: 'Media', 23: 'GpuMemoryThread', 24: 'GpuVSyncThread',
  26: 'BrowserWatchdog', 32: 'GpuWatchdog', 50: 'MemoryInfra', 51: 'StackSamplingProfiler', 52: 'CompositorGpuThread'
}[type];

CREATE VIEW process AS
WITH named AS (
  SELECT upid, arg_max(name, (strength, position)) AS name FROM process_name GROUP BY upid
),
listed AS (
  SELECT
    own.upid, arg_max(parent.upid, packet) AS parent_upid, arg_max(uid, packet) AS uid,
    arg_max(cmdline, packet) AS cmdline
  FROM listed_process
  JOIN process_by_pid AS own ON own.pid = _on_machine(machine, listed_process.pid)
  LEFT JOIN process_by_pid AS parent ON parent.pid = _on_machine(machine, ppid)
  GROUP BY own.upid
),
started AS (
  SELECT uuid, min(process_start_timestamp_ns) AS start_ts
  FROM track_descriptor
  WHERE process_start_timestamp_ns > 0
  GROUP BY uuid
)
SELECT upid, pid, machine AS machine_id, name, parent_upid, uid, cmdline, start_ts
FROM process_row
LEFT JOIN named USING (upid)
LEFT JOIN listed USING (upid)
LEFT JOIN started USING (uuid);

CREATE VIEW thread AS
SELECT utid, tid, upid, machine AS machine_id, name, utid = 0 AS is_idle
FROM thread_row
LEFT JOIN (SELECT utid, arg_max(name, (strength, position)) AS name FROM thread_name GROUP BY utid) USING (utid);

-- The root descriptor may say that sibling ranks order processes or threads.
-- when: track_descriptor
CREATE VIEW arg__process AS
WITH root AS (
  SELECT max(process_ordering) = 1 AS orders_processes, max(thread_ordering) = 1 AS orders_threads
  FROM track_descriptor
  WHERE uuid = 0
)
SELECT
  'process' AS owner, upid AS owner_id, packet AS position, 'process_sort_index_hint' AS key,
  sibling_order_rank AS int_value, NULL AS string_value
FROM track_descriptor
JOIN process_row USING (uuid)
CROSS JOIN root
WHERE orders_processes AND sibling_order_rank IS NOT NULL
UNION ALL
SELECT 'thread', utid, packet, 'thread_sort_index_hint', sibling_order_rank, NULL
FROM track_descriptor
JOIN thread_row USING (uuid)
CROSS JOIN root
WHERE orders_threads AND sibling_order_rank IS NOT NULL
UNION ALL
SELECT 'process', upid, packet, 'chrome.host_app_package_name', NULL, host_app_package_name
FROM track_descriptor JOIN process_row USING (uuid) WHERE host_app_package_name IS NOT NULL
UNION ALL
SELECT 'process', upid, packet, 'chrome.process_type', NULL, _chrome_process(process_type)
FROM track_descriptor JOIN process_row USING (uuid) WHERE process_type IS NOT NULL
UNION ALL
SELECT
  'process', upid, packet, 'chrome.process_label[' || (row_number() OVER (PARTITION BY packet ORDER BY label.id) - 1)
    || ']', NULL, label.value
FROM process_label AS label JOIN track_descriptor USING (packet) JOIN process_row USING (uuid);
