-- kind: concrete
-- effort: edit
-- needs: is_webgpu
-- when: _routine.upload_less
-- always: yes
-- assume kept = 0 (0 to 0.5): the share of the bytes that do change
-- assume browser_dur = 680000 (100000 to 1000000): what a megabyte costs a browser's GPU process and the GPU
-- assume native_dur = 40000 (20000 to 100000): what it costs the GPU, where there is no such process
-- summary if is_image: Each {unit} uploads whole images. Call copyExternalImageToTexture only when an image has changed,
--   and for the part that has; for a video, use importExternalTexture.
-- summary: Each {unit} uploads much data. Upload only when it has changed, and only the part that has; or compute it on
--   the GPU.
-- evidence: a {unit} spends {calls_dur} in {calls:call} to upload {step_bytes}, chiefly by {call_name}; without that,
--   {effect}
-- assumes: the data need not be uploaded again; beyond its call each MB costs {browser_dur} in a browser, and else
--   {native_dur}
-- risk: the recording cannot tell how much of the data changes
-- next: transfers
WITH call AS (
  SELECT number, id, dur, $kept AS scale,
    (1 - $kept) * bytes / 1e6 * CASE WHEN is_browser THEN $browser_dur ELSE $native_dur END AS unseen_dur
  FROM _routine_call
  CROSS JOIN _runtime
  WHERE fix = 'upload_less'
),
place AS (
  SELECT * FROM _unseen_time
)
SELECT * FROM _routine_edits('call', 'place');

SELECT * EXCLUDE (fix), call_name = 'copyExternalImageToTexture' AS is_image FROM _routine_fact WHERE fix = 'upload_less';
