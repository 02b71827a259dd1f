-- fix: batch_submits
-- kind: concrete
-- effort: edit
-- when: gpu_submit
-- summary: Work goes to the GPU in many small submits. Encode it into one command buffer, and submit once.
-- evidence: {count:submit} could join a later one; if they did, {effect}
-- assumes: the work can wait for the last submit before the next wait
-- risk: a write to a buffer between two submits then comes before both
-- next: launches
--
-- In a hitch, work starts late for a reason that merging would not remove, such as a pipeline's build.
SELECT 'merge_calls' AS edit, submit.id
FROM gpu_submit AS submit
ASOF LEFT JOIN _hitch AS hitch ON hitch.ts <= submit.ts
WHERE submit.id IN (SELECT id FROM _host_call) AND coalesce(submit.ts >= hitch.end_ts, true)
  AND NOT EXISTS (SELECT 1 FROM _onnxruntime_web);

-- Two submits in a frame are not many.
SELECT true AS are_many WHERE NOT $is_paced OR $count > $steps;
