-- What belongs to the trace as a whole, as JSON. Times are written aligned, so clock bounds are given from there.
-- param with_args = true: write the source's own arguments, and with them stacks
SELECT
  'tpext.queues' AS key, to_json(list({'id': id, 'name': name, 'kind': kind, 'gpu_id': gpu_id}
    ORDER BY id)) AS string_value
FROM gpu_queue
HAVING count(*) > 0
UNION ALL
SELECT 'tpext.clocks', to_json(list({
  'id': id, 'domain': domain, 'lower_ns': lower_ns - offset_ns, 'upper_ns': upper_ns - offset_ns,
  'resolution_ns': resolution_ns, 'method': method, 'status': status
} ORDER BY id))
FROM clock_alignment
HAVING count(*) > 0
UNION ALL
SELECT 'tpext.capabilities', to_json(list({'name': name, 'recorded': recorded, 'note': note} ORDER BY name))
FROM capability
UNION ALL
SELECT 'tpext.losses', to_json(list({'name': name, 'value': value} ORDER BY id))
FROM stats
WHERE (severity = 'data_loss' OR (severity = 'error' AND trace_id IS NOT NULL)) AND value <> 0
HAVING count(*) > 0
UNION ALL
-- A merge may have given a GPU's queues another number.
SELECT 'tpext.gpus', to_json(list({
  'gpu': coalesce(gpu_id, gpu.gpu), 'name': name, 'vendor': vendor, 'model': model, 'architecture': architecture
} ORDER BY gpu_id IS NULL, ugpu))
FROM gpu
LEFT JOIN (SELECT ugpu, min(gpu_id) AS gpu_id FROM gpu_queue GROUP BY ugpu) AS used USING (ugpu)
HAVING count(*) > 0
UNION ALL
SELECT 'tpext.origin', to_json([{'rank': rank, 'world_size': world_size, 'host': host}]) FROM trace_info
UNION ALL
SELECT 'tpext.bounds', to_json([{'ts': greatest(start_ts, from_ts) + $shift_ns}, {'ts': least(end_ts, to_ts) + $shift_ns}])
FROM trace_bounds
CROSS JOIN bound
UNION ALL
SELECT 'tpext.metadata', to_json(list({
  'name': name, 'key_type': key_type, 'int_value': int_value, 'str_value': str_value
} ORDER BY id))
FROM metadata
WHERE name IN ('tpext_refresh_ns', 'tpext_real_step_ns', 'tpext_runs_guessed', 'tpext_onnxruntime_web',
  'onnxruntime_version')
HAVING count(*) > 0
UNION ALL
SELECT 'tpext.errors', to_json(list({
  'ts': ts + $shift_ns, 'kind': kind, 'message': message, 'bytes': bytes, 'location': location, 'gpu_id': gpu_id,
  'seq': seq, 'free_bytes': free_bytes
} ORDER BY ts, kind, message))
FROM gpu_error
CROSS JOIN bound
WHERE ts BETWEEN from_ts AND to_ts
HAVING count(*) > 0
UNION ALL
SELECT 'tpext.pool', to_json(list({
  'ts': ts + $shift_ns, 'seq': seq, 'gpu_id': gpu_id, 'reserved_bytes': reserved_bytes
} ORDER BY ts NULLS FIRST, seq, gpu_id))
FROM (
  -- Of the changes before the window, the last is what it starts with.
  SELECT gpu_pool.* REPLACE (CASE WHEN ts >= from_ts THEN ts END AS ts)
  FROM gpu_pool
  CROSS JOIN bound
  WHERE coalesce(gpu_pool.ts <= to_ts, true)
  QUALIFY coalesce(lead(gpu_pool.ts) OVER (PARTITION BY gpu_id ORDER BY gpu_pool.ts NULLS FIRST, seq) >= from_ts, true)
) AS level
HAVING count(*) > 0
UNION ALL
-- In parts, as a packet's size is limited.
SELECT 'tpext.buffers.' || id // 1000, to_json(list(buffer ORDER BY id))
FROM (
  SELECT * EXCLUDE (number) REPLACE (
    number AS id, create_ts + $shift_ns AS create_ts, destroy_ts + $shift_ns AS destroy_ts,
    last_bind_ts + $shift_ns AS last_bind_ts, CASE WHEN $with_args THEN stack END AS stack
  )
  FROM kept_buffer
) AS buffer
GROUP BY id // 1000
ORDER BY key;
