-- What an export of Nsight Systems holds, and how to capture the rest.

CREATE VIEW capability AS
WITH found AS (
  SELECT
    EXISTS (SELECT 1 FROM work_sample) AS has_work,
    EXISTS (SELECT 1 FROM work_sample WHERE origin = 'graph') AS has_whole_graphs,
    (SELECT string_agg(name, ', ') FROM unread_work) AS unread,
    EXISTS (SELECT 1 FROM call_sample WHERE origin = 'cuda') AS has_calls,
    EXISTS (SELECT 1 FROM call_sample WHERE origin IN ('vulkan', 'opengl', 'dx12')) AS has_graphics,
    EXISTS (SELECT 1 FROM event_row) AS has_events,
    EXISTS (SELECT 1 FROM sync_row WHERE syncType = 2 AND eventId <> 4294967295) AS has_stream_waits,
    EXISTS (SELECT 1 FROM memory_row) AS has_memory,
    EXISTS (SELECT 1 FROM range_step) AS has_steps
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
