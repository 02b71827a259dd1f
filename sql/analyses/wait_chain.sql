-- question: What did this stage wait for, what did that wait for, and so on back to the host?
-- row: one stage of the chain, from the one asked about back to the first cause
-- needs: stages
-- column step (count): 0 for the stage asked about
-- column stage_name (name): the work's name
-- column queue (name): its queue
-- column ts: when it began
-- column dur (ns): how long it ran
-- column latency (ns): from its launch to its start
-- column waited_for: the last thing that it waited for: queue, signal, launch, host_signal, part (the stage around it
--   or the part before it), or the guesses graph and guessed_wait
-- column primitive: that of the signal
-- column blocker (name): the name of that thing, which is the next row unless it is on the host
-- column gap_dur (ns): from the end of that to the stage's start
-- column stage_id: the stage
-- column blocker_id: the blocker's slice
-- minor: blocker_id, primitive, blocker, ts, queue
SELECT
  step, stage.name AS stage_name, queue.label AS queue, stage.ts, nullif(stage.dur, -1) AS dur, latency,
  cause AS waited_for, primitive, slice.name AS blocker, stage.ts - ready_ts AS gap_dur,
  stage.id AS stage_id, link.blocker_id
FROM _chain_link AS link
JOIN _unsorted_stage AS stage USING (id)
LEFT JOIN launch_latency ON stage_id = stage.id
LEFT JOIN sync_edge ON wait_id = stage.id AND is_binding AND suffix(cause, 'signal')
LEFT JOIN _unsorted_slice AS slice ON slice.id = link.blocker_id
LEFT JOIN _queue AS queue ON queue.id = stage.queue_id
ORDER BY step;
