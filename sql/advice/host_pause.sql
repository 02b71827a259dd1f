-- fix: faster_host
-- kind: concrete
-- effort: edit
-- when: _pause
-- yields: skip_gc, keep_cache, skip_recompile, fused_optimizer, reuse_bind_groups, reuse_pipelines, reuse_resources,
--   merge_uploads, upload_less, render_bundle
-- targets: 3
-- scale: 0
-- summary if is_compile: The GPU stands idle while the host does other work. Compile ahead of time.
-- summary if is_loader: The GPU stands idle while this thread loads data. Load it in other processes:
--   DataLoader(..., num_workers=4, pin_memory=True, persistent_workers=True).
-- summary if has_workers: The GPU stands idle while the data loader's workers fall behind. Raise num_workers, or make a
--   sample cheaper to load.
-- summary if is_webgpu: The GPU stands idle while the host does other work. Shorten that, or move it to a worker.
-- summary if is_onnxruntime: The GPU stands idle while onnxruntime works on the host. Keep inputs and outputs on the GPU,
--   with IO binding, and give the model static shapes.
-- summary: The GPU stands idle while the host does other work. Shorten that, or do it ahead on another thread or process,
--   as a data loader's workers do.
-- evidence if is_compile: {count:compile} took {dur}; without that time, {effect}
-- evidence: {count:call} to {target} took {dur}; without that time, {effect}
-- next: idle_gaps --param by=gpu --param min_dur=200us
--
-- Any slice but an annotation or a compile may have been slowed by a busy machine, so its pauses must be long and recur.
WITH named AS (
  SELECT DISTINCT CASE span_role WHEN 'compile' THEN '(compiles)' ELSE span_name END AS target
  FROM _pause
  WHERE coalesce(span_role NOT IN ('profiler', 'cpu_operator', 'copy_operator'), true)
    AND (span_role IN ('annotation', 'compile') OR end_ts - ts >= 1e6 AND is_own)
    AND NOT (span_role IS NOT DISTINCT FROM 'api_call' AND EXISTS (SELECT 1 FROM _onnxruntime_web))
)
SELECT 'scale_host' AS edit, site_id, $scale AS scale, target
FROM _site
JOIN named ON target = CASE role WHEN 'compile' THEN '(compiles)' ELSE name END
WHERE kind = 'span';

SELECT
  $target = '(compiles)' AS is_compile, contains($target, '_SingleProcessDataLoaderIter') AS is_loader,
  contains($target, '_MultiProcessingDataLoaderIter') AS has_workers;
