-- question: Did the GPU's API report errors?
-- when: gpu_error
-- The first error is shown, as later ones often follow from it. An allocator's failures are `_finding__shortage`'s.
WITH chosen AS (
  SELECT error.*, CASE kind WHEN 'out_of_memory' THEN kind ELSE 'gpu_error' END AS finding
  FROM gpu_error AS error
  ASOF JOIN _window ON _window.ts <= error.ts
  WHERE error.ts < _window.end_ts AND (gpu_id IS NULL OR NOT EXISTS (SELECT 1 FROM gpu_buffer))
),
earliest AS (
  SELECT *, count(*) OVER (PARTITION BY finding) AS errors, bool_or(kind = 'device_lost') OVER () AS is_lost
  FROM chosen
  QUALIFY row_number() OVER (PARTITION BY finding ORDER BY ts, message) = 1
)
SELECT
  finding, true AS is_urgent,
  CASE
    WHEN kind = 'out_of_memory' THEN 'The GPU ran out of memory. Free what is no longer needed, or ask for less.'
    WHEN is_lost THEN 'The GPU device was lost, and nothing ran on it after that.'
    ELSE 'The GPU''s API refused calls, so what they asked for did not happen. Fix the first; others may follow from it.'
  END AS summary,
  format('{}{}{}: {}', replace(kind, '_', ' ') || CASE kind WHEN 'device_lost' THEN '' ELSE ' error' END,
    coalesce(' on asking for ' || _bytes_text(bytes), ''),
    CASE WHEN errors > 1 THEN ', the first of ' || _count_text(errors) ELSE '' END,
    left(trim(regexp_replace(coalesce(message, 'no message'), '\s+', ' ', 'g')), 240)) AS evidence,
  CASE kind WHEN 'out_of_memory' THEN 'memory_peak' ELSE '''FROM gpu_error''' END AS next_query,
  ts, ts AS end_ts, location
FROM earliest
