-- question: Did an allocator run out of GPU memory, and would its gaps have been enough?
-- when: gpu_error, gpu_buffer
WITH holder AS (
  SELECT bytes, coalesce(location, made_by, 'code with no stack, such as the backward pass') AS name
  FROM out_of_memory
  WHERE part = 'alive'
  ORDER BY bytes DESC, name
  LIMIT 1
)
SELECT
  'out_of_memory' AS finding, true AS is_urgent,
  CASE
    WHEN failure.bytes <= free_bytes - 20971520 THEN
      'PyTorch was refused memory that the GPU had free. Raise set_per_process_memory_fraction, or ask for less.'
    WHEN failure.bytes > coalesce(free_bytes, 0) AND failure.bytes <= reserved_bytes - live_bytes + coalesce(free_bytes, 0)
      AND 10 * (reserved_bytes - live_bytes) >= reserved_bytes THEN
      'The GPU ran out of memory although enough was unused, in pieces too small. '
      || 'Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, if it is not set.'
    ELSE 'The GPU ran out of memory. Free what is no longer needed, or ask for less.'
  END AS summary,
  concat(
    'asked for ', _bytes_text(failure.bytes), ' with ' || _bytes_text(free_bytes) || ' free',
    CASE WHEN failures > 1 THEN ', the last of ' || _counted(failures, 'failure') END,
    '; ', _bytes_text(live_bytes), ' was alive', ', ' || _bytes_text(holder.bytes) || ' of it from ' || holder.name,
    '; ' || _bytes_text(reserved_bytes - live_bytes) || ' was reserved but unusable'
  ) AS evidence,
  'out_of_memory' AS next_query, ts, ts AS end_ts, location
FROM _shortage AS failure
LEFT JOIN holder ON true
WHERE gpu_id IS NOT NULL
