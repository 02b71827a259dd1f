-- question: Which host calls waited for the GPU, and how long did the GPU stand idle afterwards?
-- row: the waits of one call, caller and primitive, longest total first
-- needs: host_waits
-- column call (name): the call that waited
-- column caller (name): the outermost operator around it, or else the slice that encloses it
-- column primitive: as in `sync_stalls`
-- column count (count): how many calls
-- column dur (ns): their total length
-- column max (ns): the longest
-- column stall_dur (ns): the part of `dur` before the awaited work had ended
-- column idle_after_dur (ns): how long the GPU ran nothing around their returns, until work started again
-- column wait_id: the longest call's slice
-- minor: wait_id, primitive, max, stall_dur
-- limit: WebGPU's waits are promises, during which the page may run on
SELECT
  name AS call, caller, primitive, count(*) AS count,
  TRY_CAST(sum(end_ts - ts) AS BIGINT) AS dur, max(end_ts - ts) AS max,
  TRY_CAST(sum(stall_dur) AS BIGINT) AS stall_dur,
  CASE WHEN count(signal_id) > 0 THEN TRY_CAST(coalesce(sum(idle_after_dur), 0) AS BIGINT) END AS idle_after_dur,
  first(id ORDER BY end_ts - ts DESC, ts) AS wait_id
FROM _chosen_wait
GROUP BY name, caller, primitive
ORDER BY dur DESC, call, caller, primitive;
