-- fix: faster_host
-- kind: concrete
-- effort: rework
-- needs: submits
-- when: _midway_read
-- summary: Each run reads data back in its middle, as it does for a node that falls back to the CPU. To see which, record
--   with enableProfiling: true and session.endProfiling(), and run cpu_nodes on that profile. Then give the node an
--   operator and types that WebGPU's provider has.
-- evidence: a run awaits {reads:read} between {before_name} and {after_name}; without those copies and waits, {effect}
-- next: host_blocking
WITH part AS (
  SELECT part.*
  FROM _transfer_part AS part
  JOIN _host_call AS call ON call.id = launch_id
  ASOF JOIN _midway_read AS read ON read.ts <= call.ts
  WHERE call.ts <= read.end_ts
)
SELECT DISTINCT
  CASE what WHEN 'stage' THEN 'resize' WHEN 'wait' THEN 'drop_wait' ELSE 'scale_host' END AS edit, id, dependency_id,
  0 AS scale, 0 AS max_dur, '(cpu operators)' AS target
FROM part;

SELECT count(*) // count(DISTINCT number) AS reads, before_name, after_name
FROM _midway_read
GROUP BY before_name, after_name
ORDER BY count(*) DESC, before_name, after_name
LIMIT 1;
