-- fix: faster_gpu
-- kind: hypothetical
-- targets: 2
-- scale: 0.5
-- summary if is_gpu_bound: The GPU sets the pace. Start with its costliest family of {stage_noun}{hint}.
-- summary: The GPU sets the pace for part of the time. Start with its costliest family of {stage_noun}{hint}.
-- evidence: {target} takes {share} of all stages' time; if it ran twice as fast, {effect}
-- next: kernels --param by=family
--
-- A stage that mostly consists of inner stages is no target, as those are what to make faster.
SELECT 'resize' AS edit, site_id, $scale AS scale, family AS target
FROM _stage_site
WINDOW alike AS (PARTITION BY family)
QUALIFY bool_or(class <> 'collective' AND host_memory IS DISTINCT FROM 'pageable') OVER alike
  AND 2 * sum(own_dur) OVER alike >= sum(dur) OVER alike;

SELECT dur / all_dur AS share, CASE
  WHEN narrow_dur >= 0.5 * dur THEN ', whose grids are too small to fill the GPU: '
    || CASE WHEN count < 4 * $steps THEN 'launch more blocks' ELSE 'batch them' END
  WHEN class IN ('matrix product', 'convolution', 'attention') THEN ': try lower precision, or other shapes'
  WHEN class IN ('elementwise', 'normalization', 'reduction') THEN ': fuse them with their neighbours'
  WHEN class IN ('copy', 'fill', 'data movement') THEN ': move fewer bytes'
  ELSE ''
END AS hint
FROM (SELECT *, sum(own_dur) OVER () AS all_dur FROM _chosen_family)
WHERE family = $target;
