-- Each GPU's frequency in kHz, as intervals.

INCLUDE PERFETTO MODULE counters.intervals;

CREATE PERFETTO VIEW android_gpu_frequency AS
WITH frequency_track AS (SELECT id, gpu_id FROM gpu_counter_track WHERE name = 'gpufreq' AND gpu_id IS NOT NULL)
SELECT
  span.ts, span.dur, track.gpu_id,
  cast_int!(span.value) AS gpu_freq,
  cast_int!(span.value - span.delta_value) AS prev_gpu_freq,
  cast_int!(span.next_value) AS next_gpu_freq
FROM counter_leading_intervals!((SELECT * FROM counter WHERE track_id IN (SELECT id FROM frequency_track))) AS span
JOIN frequency_track AS track ON track.id = span.track_id;
