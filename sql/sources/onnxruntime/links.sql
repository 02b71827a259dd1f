-- Links inside one file. WebGPU's are made by ../mixins/dispatch_links/; CUDA's are made here.

-- Sessions share a device, and a profile holds the dispatches of them all. Where times are on the host's clock, and the
-- runs hold a dispatch for each node that has any, one outside every run is another session's.
CREATE TABLE foreign_dispatch AS
WITH placed AS (
  SELECT work.id, written_ts, node_name, coalesce(raw_ts <= run.ts + run.dur + 2000, false) AS is_inside
  FROM gpu_work AS work
  ASOF LEFT JOIN inference_run AS run ON run.ts - 1000 <= raw_ts
  WHERE backend = 'webgpu'
),
nodes AS (
  SELECT count(*) AS count FROM graph_node WHERE name IN (SELECT node_name FROM placed)
)
SELECT id
FROM placed
QUALIFY NOT is_inside AND min(written_ts) OVER () > 0
  AND count(CASE WHEN is_inside THEN 1 END) OVER () >= (SELECT nullif(count, 0) FROM nodes);

CREATE VIEW stats__foreign AS
SELECT 'tpext_stage_without_node' AS name, count(*) AS value FROM foreign_dispatch;

-- The WebGPU provider ends a profiled run only when its timestamps are back.
CREATE VIEW dispatch AS
SELECT id, raw_ts, dur, node_name, op, backend = 'webgpu' AS is_awaited
FROM gpu_work
ANTI JOIN foreign_dispatch USING (id)
WHERE backend IN ('webgpu', 'jsep');

-- Kernel lines do not say which of several sessions they belong to.
CREATE TABLE linkable AS
SELECT 1 AS found FROM dispatch
WHERE EXISTS (SELECT 1 FROM graph_node) AND (is_awaited OR NOT EXISTS (SELECT 1 FROM later_profile))
LIMIT 1;

-- The CUDA plugin writes its events last. Each has its node's name, and an id: its host event's start in microseconds
-- since some epoch. A name with as many ids as events pairs them in order, which tells the epoch for the other ids.
-- when: record.ort_correlation_id
CREATE TABLE kernel_launch AS
WITH kernel AS (
  SELECT *, dense_rank() OVER (PARTITION BY ort_event_name ORDER BY ort_correlation_id) AS nth,
    count(DISTINCT ort_correlation_id) OVER (PARTITION BY ort_event_name) AS total
  FROM gpu_work
  WHERE backend = 'cuda'
),
host AS (
  SELECT *, row_number() OVER (PARTITION BY name ORDER BY ts, id) AS nth, count(*) OVER (PARTITION BY name) AS total
  FROM host_span
  WHERE cat IN ('Session', 'Node')
),
in_order AS MATERIALIZED (
  SELECT kernel.id, ort_event_name, ort_correlation_id::HUGEINT * 1000 AS stamp, host.id AS launch_id, host.ts
  FROM kernel
  LEFT JOIN host ON host.name = ort_event_name AND host.nth = kernel.nth AND host.total = kernel.total
),
innermost AS (
  SELECT
    ts + (SELECT mode(stamp - ts ORDER BY id) FROM in_order) AS stamp, arg_min(id, dur) AS id,
    arg_min(name, dur) AS name
  FROM host
  GROUP BY ts
)
SELECT
  in_order.id AS stage_id,
  coalesce(CASE WHEN coalesce(ort_event_name, name) = name THEN innermost.id END, launch_id) AS launch_id
FROM in_order
LEFT JOIN innermost USING (stamp);

-- The built-in provider writes an event right after the host event that it names as its parent.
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
