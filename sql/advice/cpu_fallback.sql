-- fix: faster_host
-- kind: concrete
-- effort: rework
-- when: _fallback_site
-- scale: 0
-- summary: Part of the model runs on the CPU, so data goes down and up again in each run. Give those nodes operators and
--   types that the GPU's provider has.
-- evidence: {nodes:node} ran on the CPU, {names}; if such nodes and their copies took no time, {effect}
-- next: cpu_nodes
SELECT 'scale_host' AS edit, site_id, $scale AS scale, '(cpu operators)' AS target
FROM _site
WHERE kind = 'span' AND role IN ('cpu_operator', 'copy_operator');

SELECT
  count(*) AS nodes,
  array_to_string(list(_name_text(name) ORDER BY dur DESC, name)[:5], ', ') || CASE WHEN nodes > 5 THEN ', ...' ELSE '' END AS names
FROM (SELECT name, sum(dur) AS dur FROM _fallback_node WHERE NOT is_copy GROUP BY name);
