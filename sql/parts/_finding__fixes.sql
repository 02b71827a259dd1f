-- question: Which fixes would save time? With none, what sets the pace?
WITH priced AS MATERIALIZED (
  SELECT priced.*, is_gpu_bound, pace.ts AS step_ts, pace.end_ts AS step_end_ts, terms.*
  FROM _priced_fix AS priced
  CROSS JOIN _pace AS pace
  CROSS JOIN _terms AS terms
  WHERE NOT meets_refresh
    -- Nothing tells what an unnamed pause is, so it must save a tenth.
    AND (target IS DISTINCT FROM '(pauses)' OR saving >= 0.1 * step_dur)
),
-- One row for each finding. All waits or pauses together stand in for one kind only if they save far more.
best AS MATERIALIZED (
  SELECT *
  FROM priced
  QUALIFY row_number() OVER (PARTITION BY finding ORDER BY fix = 'graph' DESC,
    saving * CASE WHEN coalesce(target = '(pauses)', true) THEN 0.6 ELSE 1 END DESC, subject_dur DESC, target) = 1
),
stage AS (
  SELECT
    count(*) FILTER (is_kernel) AS stages, sum(dur) AS stage_dur,
    quantile_disc(dur, 0.5) FILTER (is_kernel) AS median_dur,
    count(*) FILTER (is_kernel AND dur < 10000) AS tiny_stages, sum(dur) FILTER (is_kernel AND dur < 10000) AS tiny_dur,
    tiny_stages >= greatest(50, 0.5 * stages) AS is_tiny
  FROM (SELECT dur, kind NOT IN ('copy', 'fill') AS is_kernel FROM _chosen_stage WHERE dur >= 0)
),
longest_pause AS (
  SELECT
    0 AS id, example.ts AS ts, example.end_ts AS end_ts,
    arg_max_null(slice_id, (change.ts, tie, slice_id)) AS slice_id
  FROM best
  LEFT JOIN _host_call AS call ON call.id = example.id
  CROSS JOIN _main_thread AS main
  JOIN _host_change AS change ON change.utid = coalesce(call.utid, main.utid)
  WHERE target = '(pauses)' AND change.ts <= example.ts + (example.end_ts - example.ts) // 2
  GROUP BY example
),
worded(finding, kind, summary, evidence, next_query) AS (
  SELECT
    finding, finding, CASE
      WHEN is_webgpu AND is_paced THEN 'Frames await the GPU, so host and GPU take turns. Do not await in the frame: '
        || 'read the result a frame or two later, from a ring of buffers.'
      WHEN is_webgpu THEN 'The page awaits the GPU between submits, so host and GPU take turns. '
        || 'Submit all of the work first, and await the reads together.'
      ELSE 'The host waits for the GPU, which drains its queue. '
        || 'Keep the values on the GPU, and read them together later.'
    END,
    format('{} {} blocked for {}; without the waiting, {}', _counted(subjects, 'call'), CASE
      WHEN target IS NULL THEN 'of several kinds, the longest to ' || _name_text(slice.name) || ','
      WHEN target = slice.name THEN 'to ' || _name_text(target)
      ELSE 'to ' || _name_text(slice.name) || ' in ' || _name_text(target)
    END, _duration_text(subject_dur), effect),
    'host_blocking'
  FROM best
  LEFT JOIN slice ON slice.id = example.id
  WHERE finding = 'blocking_sync'
  UNION ALL
  SELECT
    finding, finding,
    'A queue waits for another, and no upload or download passes between them. If its work does not need the other''s, '
      || 'drop the wait, or wait for an earlier event.',
    format('{} stalled {} for {}; without the waiting, {}', _counted(subjects, 'wait'), _name_text(label),
      _duration_text(subject_dur), effect),
    'sync_stalls'
  FROM best
  LEFT JOIN (SELECT wait.id, min(label) AS label FROM _queue_wait AS wait JOIN _work AS work ON work.id = waiter_id
    JOIN _queue AS queue ON queue.id = queue_id GROUP BY wait.id) AS waiting ON waiting.id = example.id
  WHERE finding = 'sync_bound'
  UNION ALL
  SELECT
    finding, CASE WHEN is_tiny AND fix <> 'graph' THEN 'tiny_kernels' ELSE finding END, CASE
      WHEN fix = 'graph' THEN 'The GPU waits for the host''s launches. ' || graph_advice
      WHEN is_tiny THEN format('Most {} are shorter than the host''s work for them. Fuse them, or use larger batches.',
        stage_noun)
      WHEN is_webgpu THEN 'The GPU waits for the page''s own work between calls. Do less there; render bundles and '
        || 'kept bind groups save encoding.'
      ELSE 'The GPU waits for the host''s work between launches. Do less there, or launch less.'
    END,
    format('{}; with {}, {}', CASE WHEN is_tiny AND fix <> 'graph'
        THEN format('{} of {} {} run for under 10 us, {} in all', _count_text(tiny_stages), _count_text(stages),
          stage_noun,
          _duration_text(tiny_dur))
        ELSE format('the median of {} {} runs for {}', _count_text(stages), stage_noun, _duration_text(median_dur)) END,
      CASE fix WHEN 'graph' THEN 'a graph' ELSE 'half as much host time' END, effect),
    'operators'
  FROM best
  CROSS JOIN stage
  WHERE finding = 'launch_bound' AND stages >= 10
  UNION ALL
  SELECT
    finding, finding, 'The GPU stands idle while the host does other work. ' || CASE
      WHEN target = '(compiles)' THEN 'Compile ahead of time.'
      WHEN is_webgpu THEN 'Shorten that, or move it to a worker.'
      ELSE 'Shorten that, or do it ahead on another thread or process, as a data loader''s workers do.'
    END,
    format('{} took {}{}; without that time, {}', CASE target
      WHEN '(pauses)' THEN _counted(subjects, 'pause') || ' between calls'
      WHEN '(compiles)' THEN _counted(subjects, 'compile')
      ELSE _counted(subjects, 'call') || ' to ' || _name_text(target)
    END, _duration_text(subject_dur), CASE
      WHEN target <> '(pauses)' THEN ''
      ELSE format(', the longest {} {}', _duration_text(example.end_ts - example.ts),
        coalesce('and mostly in ' || (
          SELECT _name_text(name) FROM _main_activity('longest_pause') WHERE slice_id NOT IN (SELECT id FROM phase)
        ), 'in no one recorded call'))
    END, effect),
    'idle_gaps --param by=gpu --param min_dur=200us'
  FROM best
  WHERE finding = 'host_pause'
  UNION ALL
  SELECT
    finding, finding,
    format('The GPU sets the pace{}. Start with its costliest family of {}{}', CASE WHEN is_gpu_bound
      THEN '' ELSE ' for part of the time' END,
      stage_noun, CASE
        WHEN is_underfilled AND launches < 4 * steps
          THEN ', whose grids are too small to fill the GPU: launch more blocks.'
        WHEN is_underfilled THEN ', whose grids are too small to fill the GPU: batch them.'
        WHEN class IN ('matrix product', 'convolution', 'attention') THEN ': try lower precision, or other shapes.'
        WHEN class IN ('elementwise', 'normalization', 'reduction') THEN ': fuse them with their neighbours.'
        WHEN class IN ('copy', 'fill', 'data movement') THEN ': move fewer bytes.'
        ELSE '.'
      END),
    format('{} takes {} of all stages'' time; if it ran twice as fast, {}', _name_text(target),
      _share_text(family_dur, stage_dur), effect),
    'kernels --param by=family'
  FROM best
  CROSS JOIN stage
  LEFT JOIN (
    SELECT family AS target, arg_max(class, (dur, id)) AS class, sum(greatest(dur, 0)) AS family_dur,
      count(*) AS launches,
      sum(dur) FILTER (blocks < multiprocessors // 2) >= 0.5 * sum(dur) AS is_underfilled
    FROM _chosen_stage JOIN _kernel_name USING (name, kind) LEFT JOIN gpu_grid USING (id) GROUP BY family
  ) AS family USING (target)
  WHERE finding = 'queue_bound'
  UNION ALL
  SELECT
    finding, finding, 'Copies use pageable host memory, which is slower and holds the host up. ' || pinning_advice,
    format('{} of pageable memory took {}; with pinned memory, {}', CASE subjects WHEN 1
      THEN '1 copy' ELSE _count_text(subjects) || ' copies' END,
      _duration_text(subject_dur), effect),
    'transfers'
  FROM best
  WHERE finding = 'pageable_copies'
  UNION ALL
  SELECT
    finding, finding,
    'Work waits for collectives. Overlap them with compute, or look for a late rank, whose delay they include.',
    format('{} took {}, and compute hid {} of that; with all of it hidden, {}', _counted(calls, 'collective'),
      _duration_text(call_dur), _share_text(hidden_dur, call_dur), effect),
    'communication'
  FROM best
  CROSS JOIN (SELECT sum(count) AS calls, sum(dur) AS call_dur, sum(hidden_dur) AS hidden_dur FROM communication)
  WHERE finding = 'exposed_communication'
  UNION ALL
  SELECT
    finding, finding, 'Part of the model runs on the CPU, so data goes down and up again in each run. Give those nodes '
      || 'operators and types that the GPU''s provider has.',
    format('{} ran on the CPU, {} the longest; if such nodes and their copies took no time, {}',
      _counted(nodes, 'node'), _name_text(longest), effect),
    'critical_path --phase run'
  FROM best
  CROSS JOIN (SELECT count(DISTINCT name) AS nodes, arg_max(name, (dur, name)) AS longest FROM _fallback_node
    WHERE NOT is_copy)
  WHERE finding = 'cpu_fallback'
  UNION ALL
  SELECT
    finding, finding, 'Work goes to the GPU in many small submits. Encode it into one command buffer, and submit once.',
    format('{} could join a later one; if they did, {}', _counted(subjects, 'submit'), effect),
    'launches'
  FROM best
  WHERE finding = 'many_submits'
),
found AS (
  SELECT
    kind AS finding, dur, summary, evidence, next_query, fix, target, saving AS saving_dur, location,
    CASE finding WHEN 'launch_bound' THEN step_ts ELSE example.ts END AS ts,
    CASE finding WHEN 'launch_bound' THEN step_end_ts ELSE example.end_ts END AS end_ts
  FROM best
  JOIN worded USING (finding)
  UNION ALL BY NAME
  -- Only an exact clock shows how late work starts.
  SELECT
    'late_start' AS finding, all_late_dur AS dur, ts, end_ts, 'latency' AS next_query,
    'Work that was launched starts late on an idle GPU: batching, the driver, or a wait or work that is not recorded.'
      AS summary,
    format('the GPU stands idle with work handed over for {} of {}; the trace does not show what would help',
      _duration_text(late_dur), _duration_text(dur)) AS evidence
  FROM _pace
  WHERE late_dur >= 0.3 * dur AND late_dur > 0 AND NOT meets_refresh AND (SELECT stages FROM stage) >= 10
    AND (SELECT bool_and(status = 'exact') FROM clock_alignment)
)
SELECT * FROM found
UNION ALL BY NAME
SELECT
  'nothing_to_gain' AS finding, ts, end_ts, CASE WHEN is_gpu_bound
    THEN 'kernels --param by=family' ELSE 'critical_path' END AS next_query,
  CASE
    WHEN meets_refresh THEN 'The display sets the pace: the loop meets its refreshes, and the idle time is headroom.'
    WHEN is_gpu_bound THEN 'The GPU sets the pace, and no one change that was tried would save 3%.'
    WHEN NOT EXISTS (SELECT 1 FROM host_launch) THEN 'The GPU is often idle, and the trace has no launches to say why.'
    ELSE 'The host, or the way between it and the GPU, sets the pace, and no one change that was tried would save 3%.'
  END AS summary,
  format('{} takes {}, and the GPU is busy for {} of it', a_unit, _duration_text(dur),
    _duration_text(busy_dur)) AS evidence
FROM _pace
CROSS JOIN _terms
WHERE dur > 0
