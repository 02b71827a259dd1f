-- Buffers and textures, from creation to their first destruction.

-- What other lines need to know of the buffer or texture that they name. `seq` is its id in `gpu_buffer`.
CREATE TABLE resource AS
SELECT
  utid, id, seq, usage, kind IS DISTINCT FROM 'texture' AS is_buffer,
  concat_ws(' ', label, format, _ids(extent)) AS shape
FROM line
WHERE event = 'create'
QUALIFY row_number() OVER (PARTITION BY utid, id ORDER BY seq) = 1;

-- `life` tells apart buffers that have one id, as in the logs of two runs that were joined end to end.
CREATE TABLE buffer_life AS
WITH touch AS (
  SELECT utid, id AS resource, seq, ts, event, cause FROM line WHERE event IN ('create', 'destroy', 'collected')
  UNION ALL
  SELECT utid, unnest(CASE event WHEN 'copy' THEN [src, dst] ELSE coalesce(_ids(ids), [id]) END), seq, ts,
    'bind', NULL
  FROM line
  WHERE event IN ('bind', 'copy', 'write')
),
numbered AS (
  SELECT *, max(seq) FILTER (event = 'create') OVER (PARTITION BY utid, resource ORDER BY seq) AS life FROM touch
)
SELECT
  life AS create_seq,
  max(seq) FILTER (event = 'bind') AS last_bind_seq,
  arg_max(ts, seq) FILTER (event = 'bind') AS last_bind_ts,
  arg_min(
    {'seq': seq, 'ts': ts, 'by': CASE WHEN event = 'collected' THEN 'collector'
      WHEN cause = 'device' THEN cause END}, seq
  ) FILTER (event IN ('destroy', 'collected')) AS freed,
  count(*) FILTER (event IN ('destroy', 'collected')) AS frees
FROM numbered
GROUP BY life;

-- A texture with the usage TRANSIENT_ATTACHMENT (32) takes no memory on a GPU that draws in tiles, as it never leaves
-- the tile's own. Direct3D has no such textures.
CREATE VIEW memoryless AS
SELECT seq, size
FROM line
WHERE event = 'create' AND kind = 'texture' AND usage & 32 <> 0
  AND (utid, coalesce(device, 1)) IN (
    SELECT (utid, id) FROM line WHERE event = 'device' AND regexp_matches(adapter, '(?i)^(apple|arm|img|qualcomm)\b')
  )
  AND utid NOT IN (SELECT utid FROM line WHERE event = 'start' AND contains(user_agent, 'Windows'));

CREATE VIEW info_stats__memoryless AS
SELECT 'tpext_texture_memoryless' AS name, sum(size) AS value FROM memoryless;

CREATE VIEW buffer AS
WITH exit AS (
  SELECT utid, arg_min({'seq': seq, 'ts': ts, 'by': 'exit'}, seq) AS freed
  FROM line
  WHERE event = 'stop' AND reason = 'gone'
  GROUP BY utid
),
ended AS (
  SELECT made.*, last_bind_ts, last_bind_seq, coalesce(buffer_life.freed, exit.freed) AS freed
  FROM buffer_life
  JOIN line AS made ON made.seq = buffer_life.create_seq
  LEFT JOIN exit USING (utid)
  ANTI JOIN (SELECT utid, id FROM line WHERE event = 'failed') AS failed USING (utid, id)
)
SELECT
  seq AS id, CASE WHEN seq IN (SELECT seq FROM memoryless) THEN 0 ELSE size END AS size, usage, label,
  CASE kind WHEN 'texture' THEN kind END AS kind, 0 AS gpu_id,
  ts AS create_ts, seq AS create_seq, last_bind_ts, last_bind_seq,
  CASE WHEN freed IS NOT NULL THEN greatest(freed.ts, ts) END AS destroy_ts, freed.seq AS destroy_seq,
  freed.by AS freed_by, format, array_to_string(_ids(extent), 'x') AS extent, site.location, site.text AS stack
FROM ended
LEFT JOIN line_site AS site USING (seq);

CREATE VIEW stats__buffers AS
SELECT 'tpext_buffer_free_unmatched' AS name, sum(frees - (create_seq IS NOT NULL AND frees > 0)::INTEGER) AS value
FROM buffer_life;
