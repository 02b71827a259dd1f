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
-- limit: direction and pinning are read from the name
WITH total AS (
  SELECT
    kind, name, lower(regexp_replace(name, '(?i)(h|d|p)(?:ost|evice|eer)?[ _]?(?:to|2|->)[ _]?(h|d|p)', '\1>\2',
      'g')) AS plain,
    count(*) AS count, TRY_CAST(sum(bytes) AS BIGINT) AS total_bytes, TRY_CAST(sum(dur) AS BIGINT) AS total_dur,
    sum(bytes) FILTER (dur > 0) * 1e9 / sum(dur) FILTER (dur > 0 AND bytes IS NOT NULL) AS bandwidth,
    max(bytes * 1e9 / nullif(dur, 0)) AS max_bandwidth
  FROM _chosen_stage
  WHERE kind IN ('copy', 'fill') AND dur >= 0
  GROUP BY kind, name
)
SELECT
  CASE WHEN kind = 'fill' THEN 'fill' ELSE CASE regexp_extract(plain, '[hdp]>[hdp]')
    WHEN 'h>d' THEN 'host_to_device' WHEN 'd>h' THEN 'device_to_host' WHEN 'd>d' THEN 'device_to_device'
    WHEN 'p>p' THEN 'peer_to_peer' WHEN 'h>h' THEN 'host_to_host' ELSE 'unknown'
  END END AS direction,
  name AS stage_name, coalesce(contains(plain, 'pageable'), false) AS is_pageable,
  count, total_bytes AS bytes, total_dur AS dur,
  TRY_CAST(round(bandwidth) AS BIGINT) AS bandwidth, TRY_CAST(round(max_bandwidth) AS BIGINT) AS max_bandwidth
FROM total
ORDER BY dur DESC, stage_name, direction;
