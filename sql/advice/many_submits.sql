-- fix: batch_submits
-- kind: concrete
-- effort: edit
-- when: gpu_submit
-- summary: Work goes to the GPU in many small submits. Encode it into one command buffer, and submit once.
-- evidence: {count:submit} could join a later one; if they did, {effect}
-- assumes: the work can wait for the last submit before the next wait
-- risk: a write to a buffer between two submits then comes before both
-- next: launches
SELECT 'merge_calls' AS edit, id
FROM gpu_submit
WHERE id IN (SELECT id FROM _host_call) AND NOT EXISTS (SELECT 1 FROM _onnxruntime_web)
