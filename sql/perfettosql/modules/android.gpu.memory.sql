-- Each process's GPU memory in bytes, as intervals. As in Perfetto, the last includes the trace's last nanosecond.

CREATE PERFETTO VIEW android_gpu_memory_per_process AS
SELECT
  counter.ts,
  lead(counter.ts, 1, trace_end() + 1) OVER (PARTITION BY track.id ORDER BY counter.ts) - counter.ts AS dur,
  track.upid,
  cast_int!(counter.value) AS gpu_memory
FROM counter
JOIN process_counter_track AS track ON track.id = counter.track_id
WHERE track.name = 'GPU Memory';
