-- Tables about the trace as a whole.

CREATE TABLE metadata AS
SELECT
  row_number() OVER (ORDER BY file, name, str_value, int_value) - 1 AS id,
  * REPLACE (coalesce(key_type, 'single') AS key_type),
  NULL AS machine_id,
  file AS trace_id
FROM staged.metadata
ORDER BY id;

CREATE TABLE clock_snapshot AS
SELECT row_number() OVER (ORDER BY snapshot_id, clock_id) - 1 AS id, * REPLACE (coalesce(machine_id, 0) AS machine_id)
FROM staged.clock_snapshot
ORDER BY id;

CREATE TABLE trace_bounds AS
WITH moment AS (
  SELECT ts, end_ts FROM _slice_extent
  UNION ALL SELECT ts, ts FROM staged.counter
  UNION ALL SELECT ts, ts FROM staged.extent
)
SELECT coalesce(min(ts), 0) AS start_ts, coalesce(greatest(max(end_ts), min(ts) + 1), 0) AS end_ts FROM moment;

-- Every known name has a row, so that a query finds a 0 rather than nothing.
CREATE TABLE stats AS
WITH given AS (
  SELECT * FROM _cheap_stats
  UNION ALL BY NAME
  SELECT * FROM staged.flow_stats
),
total AS (
  SELECT name, key, idx, file, sum(value) AS value FROM given WHERE value <> 0 GROUP BY ALL
)
SELECT
  row_number() OVER (ORDER BY name, file, idx, key) - 1 AS id,
  name, key, idx,
  coalesce(severity, 'error') AS severity,
  'analysis' AS source,
  coalesce(value, 0) AS value,
  description,
  NULL AS machine_id,
  file AS trace_id
FROM total
FULL JOIN _stat_name USING (name)
ORDER BY id;

CREATE TABLE _given_stats AS
SELECT * FROM staged.stats
UNION ALL BY NAME
SELECT * FROM _stats;

CREATE VIEW _cheap_stats AS
SELECT * FROM _given_stats
UNION ALL BY NAME
SELECT * FROM staged.info_stats
UNION ALL BY NAME
SELECT * FROM _info_stats;

-- The rows of `stats` that `tpext info` tells.
CREATE VIEW _told_stats AS
SELECT name, key, coalesce(severity, 'error') AS severity, description, value
FROM _cheap_stats
LEFT JOIN _stat_name USING (name)
WHERE value <> 0;

-- The rows of `stats` that report a loss or a repair.
CREATE VIEW _notable_stats AS
SELECT name, coalesce(severity, 'error') AS severity, description, value
FROM _given_stats
LEFT JOIN _stat_name USING (name)
WHERE value <> 0 AND severity IS DISTINCT FROM 'info';

-- Of merged files, one that records a thing is enough.
CREATE TABLE capability AS
WITH known(name) AS (
  VALUES ('stages'), ('launches'), ('submits'), ('gpu_waits'), ('host_waits'), ('buffers'), ('phases')
)
SELECT
  name,
  coalesce(bool_or(recorded), false) AS recorded,
  CASE WHEN count(recorded) = 0 THEN 'this kind of trace does not record them'
    ELSE first(note ORDER BY recorded DESC, file)
  END AS note
FROM known
FULL JOIN staged.capability USING (name)
GROUP BY name
ORDER BY name;
