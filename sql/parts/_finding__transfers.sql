-- question: Does moving data cost much?
WITH pageable AS (
  SELECT sum(count) AS copies, sum(dur) AS dur, sum(bytes) AS bytes FROM transfers WHERE is_pageable
),
collective AS (
  SELECT sum(count) AS calls, sum(dur) AS dur, sum(exposed_dur) AS exposed_dur
  FROM communication
  GROUP BY gpu_id
  ORDER BY 3 DESC LIMIT 1
)
SELECT
  'pageable_copies' AS finding, dur,
  'Copies use pageable host memory, which is slower and holds the host up. Pin it.' AS summary,
  format('{} of pageable memory took {}{}', CASE copies WHEN 1 THEN '1 copy' ELSE _count_text(copies) || ' copies' END,
    _duration_text(dur), coalesce(printf(', at %.1f GB/s', bytes / dur), '')) AS evidence,
  'transfers' AS next_query
FROM pageable
CROSS JOIN _steady_load
WHERE dur >= 0.02 * (span_dur - pause_dur) AND dur > 0
UNION ALL
SELECT
  'exposed_communication', exposed_dur,
  'Collectives run with no compute beside them.',
  format('{} took {}, and compute hid {} of that', _counted(calls, 'collective'), _duration_text(dur),
    _share_text(dur - exposed_dur, dur)),
  'communication'
FROM collective
CROSS JOIN _steady_load
WHERE exposed_dur >= 0.05 * span_dur
