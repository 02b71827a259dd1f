-- question: How much was copied or filled, in which direction, and how fast?
-- row: the copies or fills of one name, longest total first
-- needs: stages
-- column direction: host_to_device, device_to_host, device_to_device, peer_to_peer, host_to_host, fill or unknown
-- column stage_name (name): their name
-- column is_pageable: the host's memory was not pinned, so the driver staged the copy and held the host up
-- column count (count): how many
-- column bytes (bytes): what they moved
-- column dur (ns): their total time
-- column bandwidth (bytes_per_s): bytes per second, over those with a known size
-- column max_bandwidth (bytes_per_s): that of the fastest
-- minor: max_bandwidth, stage_name
-- limit: most producers give direction and pinning only in the name
-- limit: WebGPU cannot time an upload through its queue, so `dur` is that of the host's calls, and there is no bandwidth
WITH total AS (
  SELECT
    CASE kind WHEN 'fill' THEN 'fill' ELSE coalesce(direction, 'unknown') END AS way, name,
    coalesce(host_memory = 'pageable', false) AS is_pageable,
    count(*) AS count, TRY_CAST(sum(bytes) AS BIGINT) AS total_bytes, TRY_CAST(sum(dur) AS BIGINT) AS total_dur,
    sum(bytes) FILTER (dur > 0) * 1e9 / sum(dur) FILTER (dur > 0 AND bytes IS NOT NULL) AS bandwidth,
    max(bytes * 1e9 / nullif(dur, 0)) AS max_bandwidth
  FROM _chosen_stage
  LEFT JOIN gpu_copy USING (id)
  WHERE kind IN ('copy', 'fill') AND dur >= 0
  GROUP BY way, name, is_pageable
  UNION ALL
  SELECT
    'host_to_device', name, false, sum(coalesce(calls, 1))::BIGINT, TRY_CAST(sum(bytes) AS BIGINT),
    TRY_CAST(sum(dur) AS BIGINT), NULL, NULL
  FROM gpu_upload AS upload
  ASOF JOIN _window ON _window.ts <= upload.ts
  WHERE upload.ts < _window.end_ts
  GROUP BY name
)
SELECT
  way AS direction, name AS stage_name, is_pageable,
  count, total_bytes AS bytes, total_dur AS dur,
  TRY_CAST(round(bandwidth) AS BIGINT) AS bandwidth, TRY_CAST(round(max_bandwidth) AS BIGINT) AS max_bandwidth
FROM total
ORDER BY dur DESC, stage_name, direction, is_pageable;
