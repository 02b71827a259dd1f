-- kind: hypothetical
-- when: _pattern.narrow_grids
-- targets: 1
-- summary: Long kernels leave most of the GPU empty. Split their work over more blocks, or give them larger batches.
-- evidence: {target} ran for {dur}, the longest time with {blocks:block} on {multiprocessors} multiprocessors; if it
--   filled them all, {effect}
-- next: kernels --param by=family
SELECT 'resize' AS edit, id, blocks / multiprocessors AS scale, family AS target
FROM _sited_stage AS stage
JOIN _kernel_site USING (site_id)
JOIN gpu_grid USING (id)
WHERE stage.dur >= 100_000 AND blocks BETWEEN 1 AND multiprocessors // 2 AND class <> 'collective';

SELECT blocks, multiprocessors FROM gpu_grid WHERE id = $id;
