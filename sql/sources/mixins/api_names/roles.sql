-- What slices and copies are, by the names that many producers share. A source that knows better has its own steps.

-- Other tools keep PyTorch's and onnxruntime's categories when they convert those traces. `tx` and `marker_api` are
-- the ranges of NVTX and ROCTx.
CREATE MACRO _role_by_category(category) AS CASE
  WHEN category IN ('cpu_op', 'Operator', 'Node') THEN 'operator'
  WHEN category IN ('user_annotation', 'blink.user_timing', 'tx', 'marker_api') THEN 'annotation'
  WHEN category IN ('Runtime', 'hip_api', 'hsa_api') OR suffix(category, '_runtime') OR suffix(category, '_driver')
    THEN 'api_call'
  WHEN category = 'python_function' THEN 'python'
  WHEN category = 'overhead' THEN 'profiler'
END;

-- CUPTI lists a launch's wait for room in the queue as overhead, but it is not the profiler's.
CREATE VIEW slice_role AS
SELECT id, _role_by_category(category) AS role
FROM slice
WHERE role IS NOT NULL AND name IS DISTINCT FROM 'Command Buffer Full';

-- HtoD, H2D, host_to_device and Host -> Device all say the same. CUDA's A is an array on the device. Intel's M is the
-- host's pageable memory, and its S is shared memory, which counts as the device's.
CREATE MACRO _direction_by_name(name) AS
CASE translate(regexp_replace(
  regexp_replace(lower(name), '(?s)^memcpy ([hdpams])(?:to|2)([hdpams])\b.*', '\1>\2'),
  '(?s)^.*?(h|d|p)(?:ost|evice|eer)?[ _]?(?:to|2|->)[ _]?(h|d|p).*', '\1>\2'
), 'ams', 'dhd')
  WHEN 'h>d' THEN 'host_to_device' WHEN 'd>h' THEN 'device_to_host' WHEN 'd>d' THEN 'device_to_device'
  WHEN 'p>p' THEN 'peer_to_peer' WHEN 'h>h' THEN 'host_to_host'
END;

CREATE MACRO _host_memory_by_name(name) AS CASE
  WHEN contains(lower(name), 'pageable') OR regexp_matches(name, '^Memcpy (M2|.2M)') THEN 'pageable'
  WHEN contains(lower(name), 'pinned') OR regexp_matches(name, '\(HOST -> |-> HOST\)') THEN 'pinned'
END;

-- when: stage
CREATE VIEW copy AS
WITH named AS (
  SELECT name, _direction_by_name(name) AS direction, _host_memory_by_name(name) AS host_memory
  FROM (SELECT DISTINCT name FROM stage WHERE kind = 'copy')
)
SELECT id, named.direction, named.host_memory
FROM stage
JOIN named ON named.name IS NOT DISTINCT FROM stage.name
WHERE kind = 'copy';

CREATE VIEW copy AS
SELECT NULL::BIGINT AS id, NULL::VARCHAR AS direction, NULL::VARCHAR AS host_memory WHERE false;

-- The keys in `args` that hold the dimensions of an operator's inputs.
CREATE MACRO _is_shape_key(key) AS prefix(lower(key), 'args.input dims[') OR prefix(key, 'args.input_type_shape[');

-- Around a node that runs on the CPU, onnxruntime puts nodes that copy its data down and up again. A node of
-- control flow is always the CPU's, but only runs other nodes.
CREATE MACRO _node_role(op, provider) AS CASE
  WHEN op IN ('MemcpyToHost', 'MemcpyFromHost') THEN 'copy_operator'
  WHEN provider = 'CPUExecutionProvider' AND coalesce(op NOT IN ('If', 'Loop', 'Scan'), true) THEN 'cpu_operator'
  ELSE 'operator'
END;

CREATE MACRO _node_name(slice_name) AS regexp_replace(slice_name, '_kernel_time$', '');
