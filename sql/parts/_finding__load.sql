-- question: What sets the pace: the host, the GPU, or the way between them?
WITH load AS (
  SELECT *, span_dur - pause_dur AS working_dur FROM _steady_load CROSS JOIN _steady_latency
),
pause AS (
  SELECT longest_pause.ts AS ts, longest_pause.ts + longest_pause_dur AS end_ts, utid
  FROM load
  JOIN host_launch ON host_launch.id = longest_pause.launch_id
  WHERE pauses > 0
),
pause_activity AS (
  SELECT arg_max(slice.name, depth) AS name
  FROM slice
  JOIN thread_track ON thread_track.id = slice.track_id
  JOIN pause USING (utid)
  WHERE _overlap(pause.ts, pause.end_ts, slice.ts, slice.ts + dur) >= (pause.end_ts - pause.ts) / 2
),
top_stage AS (
  SELECT name, sum(dur) AS dur, sum(sum(dur)) OVER () AS all_dur
  FROM _chosen_stage
  WHERE dur > 0
  GROUP BY name
  ORDER BY 2 DESC, name LIMIT 1
)
SELECT
  'launch_bound' AS finding, launching_dur AS dur,
  'The host launches work more slowly than the GPU runs it. Launch less, or capture a graph.' AS summary,
  format('the GPU waited for the next launch for {} of {}; {} stages, median {}',
    _share_text(launching_dur, working_dur), _duration_text(working_dur), _count_text(stages),
    _duration_text(median_dur)) AS evidence,
  'operators' AS next_query
FROM load
WHERE stages >= 10 AND launching_dur >= 0.3 * working_dur
UNION ALL
SELECT
  'host_pause', pause_dur,
  'The GPU stands idle for long stretches in which the host hands it no work.',
  format('{} of 1 ms or more; the longest, {}, is {}', _counted(pauses, 'pause'), _duration_text(longest_pause_dur),
    CASE WHEN name IS NULL THEN 'in no one recorded call' ELSE 'mostly in ' || _name_text(name) END),
  'idle_gaps --param by=gpu --param min_dur=1ms'
FROM load
CROSS JOIN pause_activity
WHERE pause_dur >= 0.1 * span_dur
UNION ALL
SELECT
  'queue_bound', busy_dur,
  'The GPU sets the pace: work waits behind earlier work. Only faster or fewer kernels will help.',
  format('the GPU was busy for {} of {}, and {} of latency is queueing; {} takes {} of stage time',
    _share_text(busy_dur, working_dur), _duration_text(working_dur), _share_text(queued_dur, latency), _name_text(name),
    _share_text(dur, all_dur)),
  'kernels'
FROM load
CROSS JOIN top_stage
WHERE busy_dur >= 0.7 * working_dur AND queued_dur >= 0.5 * latency
UNION ALL
SELECT
  'late_start', residual_dur,
  'Work that was launched starts late on an idle GPU: batching, the driver, or a wait that is not recorded.',
  format('the GPU stood idle with work handed over for {} of {}; median latency {}{}',
    _share_text(residual_dur, working_dur), _duration_text(working_dur), _duration_text(median_latency),
    CASE WHEN has_range THEN ', but the clocks leave a range' ELSE '' END),
  'latency'
FROM load
WHERE stages >= 10 AND residual_dur >= 0.3 * working_dur
UNION ALL
-- At stake is what fusing them in pairs would save: half of their share of the idle time.
SELECT
  'tiny_kernels', (coalesce(launching_dur, 0) + coalesce(residual_dur, 0)) * tiny_stages / stages / 2,
  'Most stages are shorter than the cost of launching them. Fuse them, or use larger batches.',
  format('{} of {} stages run for under 10 us, {} in all', _count_text(tiny_stages), _count_text(stages),
    _duration_text(tiny_dur)),
  'kernels'
FROM load
WHERE tiny_stages >= 50 AND tiny_stages >= 0.5 * stages AND busy_dur < 0.7 * working_dur
