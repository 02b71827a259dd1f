-- question: Which waits were for work that had long finished?
-- row: the waits of one waiter, signal and primitive, most first
-- needs: gpu_waits, host_waits
-- param min_slack = 10000: how long before the host set a wait up its last signal must have ended
-- column waiter (name): the stage or host call that waited
-- column signal (name): the last thing that it waited for
-- column primitive: as in `sync_stalls`
-- column direction: as in `sync_stalls`
-- column count (count): how many of these waits were needless
-- column waits (count): how many there were in all
-- column min_slack (ns): the least time by which the signal had passed
-- column call_dur (ns): the time that the host spent in the needless ones
-- column wait_id: the first of them
-- minor: wait_id, direction, primitive, min_slack
-- limit: a wait that never stalled in this run may still be needed for the program to be correct
-- limit: barriers that the API puts in by itself are left out
WITH wait AS (
  SELECT
    edge.*, set_up_ts - signal_ts AS slack, slack >= $min_slack::BIGINT AS is_needless,
    call.end_ts - call.ts AS call_dur
  FROM _chosen_edge AS edge
  LEFT JOIN _host_wait AS call ON call.id = wait_id
  WHERE is_binding AND NOT (edge.primitive = 'barrier' AND evidence <> 'stated')
    AND wait_id NOT IN (SELECT wait_id FROM sync_edge WHERE signal_id IS NULL)
)
SELECT
  waiter, signal, primitive, direction, count(*) FILTER (is_needless) AS count, count(*) AS waits,
  min(slack) FILTER (is_needless) AS min_slack,
  TRY_CAST(sum(call_dur) FILTER (is_needless) AS BIGINT) AS call_dur,
  arg_min(wait_id, ts) FILTER (is_needless) AS wait_id
FROM wait
GROUP BY waiter, signal, primitive, direction
HAVING bool_or(is_needless)
ORDER BY count DESC, waiter, signal, primitive, direction;
