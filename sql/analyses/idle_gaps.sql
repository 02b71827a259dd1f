-- question: When did the GPU stand idle, and why?
-- row: one gap between two stages, longest first
-- needs: stages
-- param by (queue|gpu) = 'queue': the gaps of each queue, or those in which a whole GPU ran nothing
-- param min_dur = 0: leave out shorter gaps
-- column queue (name): the queue of the stage that ends the gap
-- column ts: when the gap begins
-- column dur (ns): its length
-- column cause: its largest part: host, host_call, sync_wait or residual; unknown if the next stage has no launch
-- column host_dur (ns): the part before the host began the next launch
-- column host_call_dur (ns): the part until the host had handed that work over
-- column sync_wait_dur (ns): the part in which the work waited for a signal
-- column residual_dur (ns): the rest: driver, scheduler, hardware, and what the source does not record
-- column host_activity (name): the innermost slice of the launching thread that fills half of `host_dur` or more
-- column next_stage (name): the stage that ends the gap
-- column stage_id: that stage, for `wait_chain`
-- minor: stage_id, host_call_dur, residual_dur, sync_wait_dur, host_dur, next_stage
WITH whole_gap AS (
  -- if $by = gpu
  SELECT * FROM _gpu_gap
  -- else
  SELECT * FROM _queue_gap
  -- end
),
-- if $phase or $from_ts or $to_ts
span AS (
  SELECT * FROM _window
),
piece AS (
  SELECT * FROM _cut_to('whole_gap', 'span')
),
-- else
piece AS (
  SELECT * FROM whole_gap
),
-- end
gap AS MATERIALIZED (
  SELECT *, row_number() OVER () AS id FROM _split_gaps('piece') WHERE dur >= $min_dur::BIGINT
),
host_part AS (
  SELECT gap.id, gap.ts, gap.ts + host_dur AS end_ts, slice_id
  FROM gap
  JOIN host_launch ON host_launch.id = launch_id
  ASOF JOIN _host_activity AS activity ON activity.utid = host_launch.utid AND activity.ts <= gap.ts + host_dur // 2
  WHERE host_dur > 0
)
SELECT
  queue.label AS queue, gap.ts, gap.dur,
  CASE greatest(host_dur, host_call_dur, sync_wait_dur, residual_dur)
    WHEN host_dur THEN 'host' WHEN host_call_dur THEN 'host_call' WHEN sync_wait_dur THEN 'sync_wait'
    WHEN residual_dur THEN 'residual' ELSE 'unknown'
  END AS cause,
  host_dur, host_call_dur, sync_wait_dur, residual_dur,
  activity.name AS host_activity, stage.name AS next_stage, stage_id
FROM gap
JOIN gpu_render_stage AS stage ON stage.id = stage_id
LEFT JOIN _queue AS queue ON queue.id = gap.queue_id
LEFT JOIN _main_activity('host_part') AS activity ON activity.id = gap.id
ORDER BY gap.dur DESC, gap.ts, queue.label;
