-- question: What did this stage wait for, what did that wait for, and so on back to the host?
-- row: one stage of the chain, from the one asked about back to the first cause
-- needs: stages
-- param stage_id = NULL: the stage to start from; by default the one with the longest latency
-- column step (count): 0 for the stage asked about
-- column stage_name (name): the work's name
-- column queue (name): its queue
-- column ts: when it began
-- column dur (ns): how long it ran
-- column latency (ns): from its launch to its start
-- column waited_for: the last thing that it waited for: queue, signal, graph (a guess), launch or host_signal
-- column primitive: that of the signal
-- column blocker (name): the name of that thing, which is the next row unless it is on the host
-- column gap_dur (ns): from the end of that to the stage's start
-- column stage_id: the stage
-- column blocker_id: the blocker's slice
-- minor: blocker_id, primitive, blocker, ts, queue
WITH asked AS (
  -- if $stage_id
  SELECT coalesce(min(id), error('there is no stage ' || $stage_id || '; `launches` gives their ids')::BIGINT) AS id
  FROM gpu_render_stage
  WHERE id = $stage_id::BIGINT
  -- else
  SELECT stage_id AS id FROM _chosen_latency ORDER BY latency DESC, stage_ts, stage_id LIMIT 1
  -- end
),
ancestor AS (
  SELECT moment.id, moment.lead_kind, tip.depth - moment.depth AS step
  FROM _moment_tree AS moment
  JOIN (SELECT position, depth FROM _moment_tree JOIN asked USING (id)) AS tip
    ON tip.position BETWEEN moment.position AND moment.last_position
)
SELECT
  step, stage.name AS stage_name, queue.label AS queue, stage.ts, nullif(stage.dur, -1) AS dur, latency,
  cause AS waited_for, primitive, slice.name AS blocker, stage.ts - ready_ts AS gap_dur,
  stage.id AS stage_id, cause.blocker_id
FROM ancestor
JOIN _stage_cause AS cause USING (id)
JOIN gpu_render_stage AS stage USING (id)
LEFT JOIN launch_latency ON stage_id = stage.id
LEFT JOIN sync_edge ON wait_id = stage.id AND is_binding AND suffix(cause, 'signal')
LEFT JOIN slice ON slice.id = cause.blocker_id
LEFT JOIN _queue AS queue ON queue.id = stage.queue_id
WHERE step <= (SELECT coalesce(min(step) FILTER (lead_kind = 'host'), max(step)) FROM ancestor)
ORDER BY step;
