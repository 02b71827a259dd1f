-- Links inside one file. WebGPU's are made by ../mixins/dispatch_links/; CUDA's follow from the order of the file.

-- The WebGPU provider ends a profiled run only when its timestamps are back.
CREATE VIEW dispatch AS
SELECT id, raw_ts, dur, node_name, op, backend = 'webgpu' AS is_awaited
FROM gpu_work
WHERE backend IN ('webgpu', 'jsep');

-- Kernel lines do not say which of several sessions they belong to.
CREATE TABLE linkable AS
SELECT 1 AS found FROM dispatch
WHERE EXISTS (SELECT 1 FROM graph_node) AND (is_awaited OR NOT EXISTS (SELECT 1 FROM later_profile))
LIMIT 1;

-- A CUDA event is written right after the host event that it names as its parent.
-- when: record.stream
CREATE TABLE kernel_launch AS
SELECT kernel.id AS stage_id, CASE WHEN host.name = parent_name THEN host.id END AS launch_id
FROM (SELECT * FROM gpu_work WHERE backend = 'cuda') AS kernel
ASOF LEFT JOIN (SELECT * FROM host_span WHERE cat IN ('Session', 'Node')) AS host ON host.id < kernel.id;

-- when: kernel_launch
CREATE VIEW link__kernel AS
SELECT launch_id, stage_id, true AS is_primary, 'parent_name' AS method, 'derived' AS evidence
FROM kernel_launch
WHERE launch_id IS NOT NULL;

-- when: kernel_launch
CREATE VIEW launch__kernel AS
SELECT id, ts, dur, name, utid, nullif(op_name, '') AS op, 'onnxruntime' AS api
FROM host_span
WHERE id IN (SELECT launch_id FROM kernel_launch);

-- when: kernel_launch
CREATE VIEW stats__kernel AS
SELECT 'tpext_stage_without_node' AS name, count(*) AS value FROM kernel_launch WHERE launch_id IS NULL;
