-- question: Which stages did the asked one wait for, one after the other?
-- row: one stage (step, id), with the `cause` that it last waited for, that one's `blocker_id`, and its `ready_ts`
-- param stage_id = NULL: the stage to start from; by default the one with the longest latency
-- native: chain
-- if $stage_id
SELECT coalesce(min(id), error('there is no stage ' || $stage_id || '; `launches` gives their ids')::BIGINT) AS id
FROM _unsorted_stage
WHERE id = $stage_id::BIGINT
-- else
SELECT stage_id AS id FROM _chosen_latency ORDER BY latency DESC, stage_ts, stage_id LIMIT 1
-- end
