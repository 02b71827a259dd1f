-- question: How long is each chosen step in the trace, and for how much of it is the GPU busy?
WITH replayed AS (
  SELECT * FROM _traced_replay
),
span AS (
  SELECT number AS id, 0 AS lane, end_ts - dur AS ts, end_ts
  FROM _lengths_in('replayed')
  SEMI JOIN _chosen_step USING (number)
),
busy AS (
  SELECT * FROM _any_gpu_busy
)
SELECT span.*, end_ts - ts AS dur, on_gpu.dur AS busy_dur FROM span JOIN _covered('span', 'busy') AS on_gpu USING (id)
