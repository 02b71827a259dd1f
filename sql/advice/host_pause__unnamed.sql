-- fix: faster_host
-- kind: concrete
-- effort: edit
-- when: _pause
-- yields: skip_gc, keep_cache, skip_recompile, fused_optimizer, reuse_bind_groups, reuse_pipelines, reuse_resources,
--   merge_uploads, upload_less, render_bundle, keep_on_gpu, half_precision
-- vague: yes
-- scale: 0
-- summary if is_onnxruntime_web: The GPU stands idle after a read-back, while onnxruntime copies outputs and inputs or the
--   page works. Fetch only the outputs that you need, keep them on the GPU, or shorten the page's work.
-- summary if is_onnxruntime: The GPU seems idle while onnxruntime moves inputs and outputs and waits for them, which its
--   profile does not show. Keep them on the GPU: with IO binding, or on the web with preferredOutputLocation.
-- summary if is_webgpu: The GPU stands idle while the host does other work. Shorten that, or move it to a worker.
-- summary: The GPU stands idle while the host does other work. Shorten that, or do it ahead on another thread or process,
--   as a data loader's workers do.
-- evidence if inner_name: {count:pause} between calls took {dur}, the longest {longest_dur} and mostly in {inner_name};
--   without that time, {effect}
-- evidence: {count:pause} between calls took {dur}, the longest {longest_dur} in no one recorded call; without that
--   time, {effect}
-- next: idle_gaps --param by=gpu --param min_dur=200us
SELECT 'scale_host' AS edit, site_id, $scale AS scale, name AS target
FROM _site
WHERE kind = 'gap' AND name = '(pauses)'
  AND EXISTS (SELECT 1 FROM _pause WHERE is_own AND end_ts - ts >= 1e6 AND span_name IS NULL
    AND (NOT EXISTS (SELECT 1 FROM _onnxruntime_web) OR ts IN (SELECT end_ts FROM _held_wait)));

SELECT min(mostly_in) AS inner_name, $end_ts - $ts AS longest_dur FROM _pause WHERE ts = $ts AND end_ts = $end_ts;
