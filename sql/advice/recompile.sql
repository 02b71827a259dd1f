-- fix: skip_recompile
-- kind: concrete
-- effort: edit
-- when: _pattern.compiles
-- summary: torch.compile compiles again in steady {unit}s. TORCH_LOGS=recompiles says why; for changing shapes, pad
--   them or use dynamic=True.
-- evidence: the longest recompile took {longest_dur}; without recompiles, {effect}
-- risk: code for dynamic shapes can be slower
-- next: idle_gaps --param by=gpu --param min_dur=200us
SELECT 'scale_host' AS edit, site_id, 0 AS scale FROM _site WHERE kind = 'span' AND _is_recompile(name);

-- With no steps, the first compile cannot be told from later ones.
SELECT $end_ts - $ts AS longest_dur WHERE $unit <> 'trace';
