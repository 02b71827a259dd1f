-- fix: remove_syncs
-- kind: concrete
-- effort: edit
-- needs: host_waits
-- yields: keep_cache, vectorize, read_back_later
-- targets: 3, all
-- summary if is_webgpu and is_paced: Frames await the GPU, so host and GPU take turns. Do not await in the frame: read
--   the result a frame or two later, from a ring of buffers.
-- summary if is_webgpu: The page awaits the GPU between submits, so host and GPU take turns. Submit all of the work
--   first, and await the reads together.
-- summary: The host waits for the GPU, which drains its queue. Keep the values on the GPU, and read them together later.
-- evidence if not target: {count:call} of several kinds, the longest to {example}, blocked for {dur}; without the
--   waiting, {effect}
-- evidence if is_example: {count:call} to {target} blocked for {dur}; without the waiting, {effect}
-- evidence: {count:call} to {example} in {target} blocked for {dur}; without the waiting, {effect}
-- assumes if is_paced: the host can go on without the results
-- assumes: the host can go on without the results until the end of the {unit}
-- risk: the host gets the values later, so check the code that uses them
-- next: host_blocking
--
-- A wait's small read-back goes with it, and so does an operator that does nothing else.
SELECT
  part.edit, part.id, part.scale, part.max_dur, nullif(wait.id, part.id) AS subject_id,
  coalesce(caller, name) AS target, NOT is_profilers AS is_usual
FROM (
  SELECT *, unnest([
    {'edit': 'drop_wait', 'id': id, 'scale': 1, 'max_dur': 0},
    {'edit': 'scale_host', 'id': reader_id, 'scale': 0, 'max_dur': NULL},
    {'edit': 'resize', 'id': CASE WHEN is_small_read THEN signal_id END, 'scale': 0, 'max_dur': NULL},
    {'edit': 'hurry', 'id': CASE WHEN is_small_read THEN signal_id END, 'scale': 1, 'max_dur': 0}
  ]) AS part
  FROM _held_wait
  WHERE is_removable AND (follows_its_launch OR NOT is_upload) AND NOT EXISTS (SELECT 1 FROM _onnxruntime_web)
) AS wait
WHERE part.id IS NOT NULL
