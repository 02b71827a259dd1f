-- fix: faster_host
-- kind: concrete
-- effort: rework
-- when: _fallback_site
-- scale: 0
-- summary: Part of the model runs on the CPU, so data goes down and up again in each run. Give those nodes operators and
--   types that the GPU's provider has.
-- evidence: {nodes:node} ran on the CPU, {longest_name} the longest; if such nodes and their copies took no time, {effect}
-- next: critical_path --phase run
SELECT 'scale_host' AS edit, site_id, $scale AS scale, '(cpu operators)' AS target
FROM _site
WHERE kind = 'span' AND role IN ('cpu_operator', 'copy_operator');

SELECT count(DISTINCT name) AS nodes, arg_max(name, (dur, name)) AS longest_name FROM _fallback_node WHERE NOT is_copy;
