-- What an export of Nsight Systems holds, and how to capture the rest.

CREATE VIEW capability AS
-- One union, as so many subqueries would take far longer to plan than to run.
WITH seen AS (
  SELECT 'work' AS thing, origin FROM work_sample
  UNION ALL SELECT 'call', origin FROM call_sample
  UNION ALL SELECT 'event', NULL FROM event_row
  UNION ALL SELECT 'stream_wait', NULL FROM sync_row WHERE syncType = 2 AND eventId <> 4294967295
  UNION ALL SELECT 'memory', NULL FROM memory_row
  UNION ALL SELECT 'step', NULL FROM range_step
),
found AS (
  SELECT
    count(*) FILTER (thing = 'work') > 0 AS has_work,
    count(*) FILTER (origin = 'graph') > 0 AS has_whole_graphs,
    (SELECT string_agg(name, ', ') FROM unread_work) AS unread,
    count(*) FILTER (origin = 'cuda') > 0 AS has_calls,
    count(*) FILTER (origin IN ('vulkan', 'opengl', 'dx12')) > 0 AS has_graphics,
    count(*) FILTER (thing = 'event') > 0 AS has_events,
    count(*) FILTER (thing = 'stream_wait') > 0 AS has_stream_waits,
    count(*) FILTER (thing = 'memory') > 0 AS has_memory,
    count(*) FILTER (thing = 'step') > 0 AS has_steps
  FROM seen
)
SELECT unnest([
  {name: 'stages', recorded: has_work, note: CASE
    WHEN unread IS NOT NULL THEN 'tpext reads only CUDA''s work from Nsight Systems, and not this file''s ' || unread
    WHEN NOT has_work AND has_graphics THEN 'this export has the calls of a graphics API and no GPU times; tpext reads '
      || 'only CUDA''s work from Nsight Systems, so record with Perfetto or `tpext record`'
    WHEN NOT has_work THEN 'this export has no CUDA work; profile with `nsys profile -t cuda,nvtx`'
    WHEN has_whole_graphs THEN 'a whole graph is one stage; --cuda-graph-trace=node records its kernels'
  END},
  {name: 'launches', recorded: has_calls, note: CASE WHEN NOT has_calls THEN
    'this export has no CUDA calls; profile with `nsys profile -t cuda,nvtx`' END},
  {name: 'submits', recorded: false, note: 'CUDA has no separate submit; the end of the launch stands for it'},
  {name: 'gpu_waits', recorded: has_calls, note: CASE
    WHEN NOT has_calls THEN 'profile with `nsys profile -t cuda,nvtx --cuda-event-trace=true`'
    WHEN has_stream_waits AND NOT has_events THEN
      'event waits do not name their signals, so their time counts as residual; profile with --cuda-event-trace=true'
  END},
  {name: 'host_waits', recorded: has_calls, note: CASE WHEN NOT has_calls THEN
    'profile with `nsys profile -t cuda,nvtx`' END},
  {name: 'buffers', recorded: has_memory, note: CASE WHEN has_memory
    THEN 'what CUDA allocated, which a framework''s allocator hands out in smaller blocks'
    ELSE 'profile with --cuda-memory-usage=true' END},
  {name: 'phases', recorded: has_steps, note: CASE WHEN NOT has_steps THEN
    'put each iteration in an NVTX range with a name like `step 3`' END}
], recursive := true)
FROM found;
