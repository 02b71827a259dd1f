-- Links each `dispatch` to the `graph_node` that made it, by name and order and never by GPU time.
-- These steps run on one onnxruntime file, and under a merge on a file of kernels and a file of nodes.
-- They apply if the step `linkable` has a row.

CREATE VIEW dispatch_key AS
SELECT node_name, op, row_number() OVER (ORDER BY min(id)) - 1 AS key FROM dispatch GROUP BY node_name, op;

-- The nodes that have GPU work in some run. The host calls one that has no name TYPE_INDEX.
CREATE TABLE working_node AS
WITH keys AS MATERIALIZED (SELECT * FROM dispatch_key),
keyed AS (
  SELECT node.*, coalesce(named.key, unnamed.key) AS key
  FROM graph_node AS node
  LEFT JOIN keys AS named ON named.node_name = node.name AND named.op = node.op
  LEFT JOIN keys AS unnamed
    ON unnamed.node_name = '' AND unnamed.op = regexp_extract(node.name, '^(.*)_\d+$', 1) AND unnamed.op = node.op
)
SELECT keyed.id, keyed.ts, key, CASE WHEN keyed.ts <= run.ts + run.dur + 2000 THEN run.id END AS run_id
FROM keyed
ASOF LEFT JOIN inference_run AS run ON run.ts <= keyed.ts
WHERE key IS NOT NULL;

-- A run with no nodes replays the graph of the last run that had some, as far as there are dispatches for it.
CREATE VIEW replay AS
WITH sized AS (
  SELECT run.id, run.ts, nodes
  FROM inference_run AS run
  LEFT JOIN (SELECT run_id AS id, count(*) AS nodes FROM working_node GROUP BY run_id) AS counted USING (id)
),
paired AS (
  SELECT
    empty.id, empty.ts, captured.id AS captured_id, sum(captured.nodes) OVER (ORDER BY empty.ts, empty.id) AS needed
  FROM (SELECT * FROM sized WHERE nodes IS NULL) AS empty
  ASOF JOIN (SELECT * FROM sized WHERE nodes IS NOT NULL) AS captured ON captured.ts <= empty.ts
)
SELECT *
FROM paired
WHERE needed - (SELECT max(nodes) FROM sized) < (SELECT count(*) FROM dispatch) - (SELECT count(*) FROM working_node);

-- Both sides in order. Neighbours with one key form a burst, named by its first member.
CREATE TABLE burst_member AS
WITH member AS (
  SELECT false AS is_item, id, key, ts, ts AS node_ts, id AS node_id, run_id FROM working_node
  UNION ALL
  SELECT false, replay.id, key, replay.ts, node.ts, node.id, replay.id
  FROM replay
  JOIN working_node AS node ON node.run_id = replay.captured_id
  UNION ALL
  SELECT true, id, key, NULL, NULL, id, NULL FROM dispatch JOIN dispatch_key USING (node_name, op)
),
numbered AS (
  SELECT
    *, row_number() OVER in_order AS position,
    (is_item, key) IS DISTINCT FROM lag((is_item, key)) OVER in_order AS is_first
  FROM member
  WINDOW in_order AS (ORDER BY is_item, ts, node_ts, node_id)
)
SELECT *, max(position) FILTER (is_first) OVER (ORDER BY position) AS burst
FROM numbered;

-- native: follow
CREATE TABLE burst AS
SELECT burst AS id, is_item, key, min(ts) AS ts, count(*) AS size FROM burst_member GROUP BY burst, is_item, key;

-- The nodes of a burst share its dispatches evenly. Where they cannot, only the first node's start is known.
CREATE TABLE dispatch_launch AS
SELECT
  item.id AS stage_id, host.ts AS not_before, dispatches.size % nodes.size = 0 AS is_clear,
  CASE WHEN is_clear THEN host.id END AS launch_id,
  CASE WHEN is_clear THEN host.run_id END AS run_id
FROM burst_member AS item
JOIN burst AS dispatches ON dispatches.id = item.burst
LEFT JOIN burst AS nodes ON nodes.id = dispatches.match_id
LEFT JOIN burst_member AS host ON host.position = nodes.id
  + CASE dispatches.size % nodes.size WHEN 0 THEN (item.position - item.burst) * nodes.size // dispatches.size
    ELSE 0 END
WHERE item.is_item;

-- when: linkable
CREATE VIEW link__dispatch AS
SELECT
  launch_id, stage_id, true AS is_primary,
  CASE launch_id WHEN run_id THEN 'graph_replay' ELSE 'node_order' END AS method, 'guessed' AS evidence
FROM dispatch_launch
WHERE launch_id IS NOT NULL;

-- when: linkable
CREATE VIEW launch__dispatch AS
SELECT *, 'onnxruntime' AS api
FROM (
  SELECT id, ts, dur, name || '_kernel_time' AS name, utid, op FROM graph_node
  UNION ALL
  SELECT id, ts, dur, 'model_run', utid, NULL FROM inference_run
)
WHERE id IN (SELECT launch_id FROM dispatch_launch);

-- A run that leaves its outputs on the GPU need not wait. One that is shorter than its GPU work did not.
-- Such work has a clock that knows nothing of the host timer's step, so the bound allows for that.
-- when: linkable
CREATE VIEW stage_bound__dispatch AS
SELECT stage_id, not_before, CASE
  WHEN is_awaited THEN run.ts + run.dur
  WHEN run.dur + step_ns >= max(raw_ts + dispatch.dur) OVER same_run - min(raw_ts) OVER same_run
    THEN run.ts + run.dur + step_ns
END AS not_after
FROM dispatch_launch
JOIN dispatch ON dispatch.id = stage_id
LEFT JOIN inference_run AS run ON run.id = run_id
WINDOW same_run AS (PARTITION BY run_id);

-- when: linkable
CREATE VIEW stats__dispatch AS
SELECT
  CASE WHEN is_clear IS NULL THEN 'tpext_stage_without_node' ELSE 'tpext_link_ambiguous' END AS name, count(*) AS value
FROM dispatch_launch
WHERE launch_id IS NULL
GROUP BY 1;
