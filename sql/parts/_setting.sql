-- question: What do all predictions for this trace and window share?
-- row: the only one. Advice reads each column as a placeholder or a condition.
-- param real_step = NULL: the length of a step without the profiler, for predictions of the program as it really runs;
--   by default the one that the capture measured
SELECT
  _terms.*, dur AS step_dur, busy_dur, ts AS step_ts, end_ts AS step_end_ts, is_gpu_bound, refresh_dur, meets_refresh,
  $real_step::BIGINT AS real_step, (SELECT min(int_value) FROM metadata WHERE name = 'tpext_real_step_ns') AS timed_step,
  EXISTS (SELECT 1 FROM _communication_name) AS has_collectives,
  -- For a late rank of a job: what its kernels and its pauses are multiplied by if it is to keep up.
  NULL::DOUBLE AS gpu_pace, NULL::DOUBLE AS host_pace,
  -- Advice may read these, so a prediction must be made anew where they differ.
  (SELECT count(*) FROM _window) AS windows
FROM _terms
LEFT JOIN _pace ON true
