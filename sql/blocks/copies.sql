-- Copies with their sizes and their launches.
CREATE TABLE _copy AS
SELECT gpu_copy.*, bytes, dur, launch_id, direction = 'device_to_host' AND coalesce(bytes <= 65536, true) AS is_small_read
FROM gpu_copy
JOIN _unsorted_stage USING (id)
LEFT JOIN (SELECT stage_id AS id, launch_id FROM _unsorted_link WHERE is_primary) AS link USING (id);

-- The speed of pinned copies, in bytes per ns: that of the trace's own large ones, else that of the GPU's usual link.
CREATE VIEW _pinned_speed AS
WITH seen AS (
  SELECT quantile_disc(bytes / dur, 0.5) AS speed FROM _copy WHERE host_memory = 'pinned' AND bytes >= 1e6 AND dur > 0
)
SELECT speed IS NOT NULL AS is_seen, coalesce(speed, (SELECT min(CASE
  WHEN regexp_matches(name, '\b(G?H[12]00|G?B[123]00|H800|H20|MI3\d\d\w?|RTX 50\d0)\b') THEN 50
  WHEN regexp_matches(name, '\b([VP]100|T4|K80|GTX|RTX 20\d0)\b') THEN 12
END) FROM gpu), 25) AS speed
FROM seen;

-- when: gpu_copy
CREATE VIEW _pageable_copy AS
SELECT * FROM _copy WHERE host_memory = 'pageable';

CREATE VIEW _pageable_copy AS
SELECT *, id AS bytes, id AS launch_id, false AS is_small_read FROM gpu_copy;
