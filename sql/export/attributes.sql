-- What belongs to the trace as a whole, as JSON. Times are written aligned, so clock bounds are given from there.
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
WHERE severity = 'data_loss' AND value <> 0
HAVING count(*) > 0;
