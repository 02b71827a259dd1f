-- Slices with the thread or process that they belong to.

-- Perfetto lists these track by track, and makes a track when its first slice comes.
CREATE PERFETTO VIEW thread_slice AS
SELECT
  slice.id, slice.ts, slice.dur, slice.category, slice.name, slice.track_id, track.name AS track_name,
  thread.name AS thread_name, thread.utid, thread.tid, thread.is_main_thread,
  process.name AS process_name, process.upid, process.pid,
  slice.depth, slice.parent_id, slice.arg_set_id, slice.thread_ts, slice.thread_dur
FROM (SELECT track_id FROM slice GROUP BY track_id ORDER BY min(ts)) AS used
JOIN thread_track AS track ON track.id = used.track_id
JOIN slice ON slice.track_id = track.id
JOIN thread ON thread.utid = track.utid
LEFT JOIN process ON process.upid = thread.upid;

CREATE PERFETTO VIEW process_slice AS
SELECT
  slice.id, slice.ts, slice.dur, slice.category, slice.name, slice.track_id, track.name AS track_name,
  process.name AS process_name, process.upid, process.pid,
  slice.depth, slice.parent_id, slice.arg_set_id, slice.thread_ts, slice.thread_dur
FROM slice
JOIN process_track AS track ON track.id = slice.track_id
JOIN process ON process.upid = track.upid;

CREATE PERFETTO VIEW thread_or_process_slice AS
SELECT
  id, ts, dur, category, name, track_id, track_name, thread_name, utid, tid,
  process_name, upid, pid, depth, parent_id, arg_set_id
FROM thread_slice
UNION ALL
SELECT
  id, ts, dur, category, name, track_id, track_name, NULL, NULL, NULL,
  process_name, upid, pid, depth, parent_id, arg_set_id
FROM process_slice;
