-- What an XLA profile holds, and how to capture the rest.

CREATE VIEW capability AS
WITH found AS (
  SELECT
    EXISTS (SELECT 1 FROM work) AS has_work,
    (SELECT min(plane_name) FROM unread_plane) AS unread,
    EXISTS (SELECT 1 FROM call) AS has_calls,
    EXISTS (SELECT 1 FROM allocation) AS has_memory,
    EXISTS (SELECT 1 FROM range_step) AS has_steps
)
SELECT unnest([
  {name: 'stages', recorded: has_work, note: CASE
    WHEN unread IS NOT NULL THEN 'tpext reads only GPUs from an XLA profile, and not this file''s ' || unread
    WHEN NOT has_work THEN 'this XLA profile has no GPU stream; check that the program runs on a GPU, '
      || 'and that CUPTI or the ROCm tracer loads'
  END},
  {name: 'launches', recorded: has_calls, note: CASE WHEN NOT has_calls THEN
    'this XLA profile has no calls of a GPU''s API; check that CUPTI or the ROCm tracer loads' END},
  {name: 'submits', recorded: false, note: 'CUDA and HIP have no separate submit; the end of the launch stands for it'},
  {name: 'gpu_waits', recorded: false,
    note: 'XLA does not say what its streams wait for, so that counts as residual; Nsight Systems does'},
  {name: 'host_waits', recorded: has_calls, note: 'guessed from the names of calls, such as block_until_ready'},
  {name: 'buffers', recorded: has_memory, note: CASE WHEN has_memory
    THEN 'blocks of XLA''s allocator, which reserves more than it hands out'
    ELSE 'load the .xplane.pb of a program that uses XLA''s own allocator; its trace.json has no allocations' END},
  {name: 'phases', recorded: has_steps, note: CASE WHEN NOT has_steps THEN
    'put each iteration in jax.profiler.StepTraceAnnotation or tf.profiler.experimental.Trace, with a step_num' END}
], recursive := true)
FROM found;
