-- kind: concrete
-- effort: setting
-- needs: submits
-- when: gpu_round_trip
-- assume kept = 0 (0 to 0.4): the share of the host's time around those copies that stays
-- summary if is_onnxruntime_web: The model's outputs are read back, only to be uploaded again as inputs. Keep them on the
--   GPU: create the session with preferredOutputLocation set to 'gpu-buffer' for those outputs, feed the tensors back as
--   they are, and dispose of each once it is replaced.
-- summary: Results are read back, only to be uploaded again unchanged. Leave them on the GPU, and bind their buffers or
--   copy them with copyBufferToBuffer.
-- evidence if is_by_size: to judge by their sizes, {tensors:buffer} with {step_bytes} in all go down and up again in {a_unit};
--   without that, {effect}
-- evidence: {tensors:buffer} with {step_bytes} in all went down and up again in {a_unit}; without that, {effect}
-- assumes: the host does not need that data, and its time next to those copies is spent on moving it
-- risk: the host can no longer read those outputs without getData(), and each must be disposed of
-- next: transfers
--
-- A run still ends by waiting for its work.
SELECT DISTINCT
  CASE what WHEN 'stage' THEN 'resize' WHEN 'wait' THEN 'drop_wait' WHEN 'last wait' THEN 'hurry' ELSE 'scale_host' END AS edit,
  id, dependency_id, CASE WHEN what IN ('call', 'copying') THEN 1 - (1 - $kept) * share ELSE 0 END AS scale, 0 AS max_dur
FROM _transfer_part
WHERE is_trip;

SELECT
  quantile_disc(tensors, 0.5) AS tensors, TRY_CAST(quantile_disc(bytes, 0.5) AS BIGINT) AS step_bytes,
  bool_or(is_by_size) AS is_by_size,
  (SELECT mode(location ORDER BY location) FROM call_site WHERE id IN (SELECT read_id FROM gpu_round_trip)) AS location
FROM (
  SELECT count(*) AS tensors, sum(bytes) AS bytes, bool_or(trip.evidence = 'guessed') AS is_by_size
  FROM gpu_round_trip AS trip
  JOIN _unsorted_slice AS slice USING (id)
  ASOF JOIN _iteration AS step ON step.ts <= slice.ts
  GROUP BY number
);
