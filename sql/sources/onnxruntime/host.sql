-- The host side of an onnxruntime profile: the session, its runs and their nodes.

-- Each profile in a console log counts from its own zero, so each is put after the one before it.
-- An event that ends absurdly late moves nothing.
-- when: later_profile
CREATE TABLE profile_event AS
WITH numbered AS (
  SELECT *, count(CASE WHEN cat = 'Session' AND prefix(name, 'model_loading_') THEN 1 END) OVER (ORDER BY id) AS profile
  FROM readable
),
placed AS (
  SELECT
    profile, sum(max(ts + dur) FILTER (ph = 'X' AND _is_duration(ts) AND _is_duration(dur)))
      OVER (ORDER BY profile ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS zero
  FROM numbered
  GROUP BY profile
)
SELECT * REPLACE (CASE WHEN _is_time(ts + zero) THEN (ts + zero)::BIGINT ELSE ts END AS ts), ts AS written_ts
FROM numbered
JOIN placed USING (profile);

CREATE VIEW profile_event AS
SELECT *, 1 AS profile, ts AS written_ts FROM readable;

-- WebGPU work has the category Api, which ROCm builds give to host calls.
CREATE VIEW sided_event AS
SELECT
  *, coalesce(cat = 'Kernel' OR (cat = 'Api' AND parent_name IS NULL AND (pid_number < 0 OR contains(name, '&'))),
    false) AS is_gpu
FROM profile_event;

CREATE VIEW event AS
SELECT * FROM sided_event WHERE NOT is_gpu;

CREATE TABLE host_span AS
SELECT id, ts, dur, name, cat, op_name, provider, utid, upid, profile, written_ts
FROM thread_event
WHERE ph = 'X' AND dur >= 0;

CREATE TABLE inference_run AS
SELECT id, ts, dur, utid, step_ns FROM host_span CROSS JOIN host_step WHERE cat = 'Session' AND name = 'model_run';

CREATE VIEW graph_node AS
SELECT id, ts, dur, name[:-len('_kernel_time') - 1] AS name, op_name AS op, utid
FROM host_span
WHERE cat = 'Node' AND suffix(name, '_kernel_time') AND provider IS DISTINCT FROM 'CPUExecutionProvider';

CREATE VIEW phase AS
SELECT id, 'run ' || row_number() OVER (ORDER BY ts, id) AS name, 'run' AS kind, ts, dur FROM inference_run
UNION ALL
SELECT min(id), 'session creation', 'session', min(ts), max(ts + dur) - min(ts)
FROM host_span
WHERE cat = 'Session' AND (prefix(name, 'model_loading_') OR name = 'session_initialization')
GROUP BY profile;

-- onnxruntime stops recording the host at this count, and leaves no mark of it.
CREATE VIEW stats__full AS
SELECT 'tpext_profile_full' AS name, 1 AS value FROM host_span GROUP BY profile HAVING count(*) = 1_000_000;

CREATE VIEW slice_role AS
SELECT id, _node_role(op_name, provider) AS role, _node_name(name) AS label FROM host_span WHERE cat = 'Node';

-- A tensor is written as {"float": [1, 128]}.
CREATE MACRO _tensor_shapes(tensors) AS regexp_replace(tensors, '\{\s*"[^"]*"\s*:\s*|\s*\}', '', 'g');

CREATE VIEW operator_shape AS
SELECT
  id, _tensor_shapes(input_type_shape) AS shapes, _tensor_shapes(output_type_shape) AS output_shapes,
  regexp_replace(input_type_shape, '\{\s*|\s*:[^}]*\}', '', 'g') AS types
FROM event
SEMI JOIN graph_node USING (id)
WHERE input_type_shape IS NOT NULL;
