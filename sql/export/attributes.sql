-- What belongs to the trace as a whole, as JSON. Times are written aligned, so clock bounds are given from there.
SELECT 'queues' AS name, to_json(list({'id': id, 'name': name, 'kind': kind, 'gpu_id': gpu_id} ORDER BY id)) AS value
FROM gpu_queue
UNION ALL
SELECT 'clocks', to_json(list({
  'id': id, 'domain': domain, 'lower_ns': lower_ns - offset_ns, 'upper_ns': upper_ns - offset_ns,
  'resolution_ns': resolution_ns, 'method': method, 'status': status
} ORDER BY id))
FROM clock_alignment
UNION ALL
SELECT 'capabilities', to_json(list({'name': name, 'recorded': recorded, 'note': note} ORDER BY name))
FROM capability
UNION ALL
SELECT 'losses', to_json(list({'name': name, 'value': value} ORDER BY id))
FROM stats
WHERE severity = 'data_loss' AND value <> 0;
