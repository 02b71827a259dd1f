-- Pipelines, the draws and dispatches that use them, and the names that passes take from them.

-- Version 1 does not say whether a build was async. It was if another began before it ended.
CREATE TABLE built AS
WITH asked AS MATERIALIZED (
  SELECT
    seq, utid, id, ts, dur, label, stack, kind, TRY_CAST(async AS BOOLEAN) AS async, _ids(shaders) AS shaders,
    _texts(entry_points) AS entry_points, again
  FROM line
  WHERE event = 'pipeline'
),
shader AS (
  SELECT utid, id, min(wgsl) AS wgsl FROM line WHERE event = 'shader' GROUP BY ALL
),
code AS (
  SELECT seq, string_agg(wgsl, chr(10) ORDER BY place) AS wgsl
  FROM (SELECT seq, utid, unnest(shaders) AS id, generate_subscripts(shaders, 1) AS place FROM asked)
  JOIN shader USING (utid, id)
  GROUP BY seq
),
build AS (
  SELECT *, coalesce(async, CASE WHEN lead(ts) OVER in_order < ts + dur
    OR max(ts + dur) OVER (in_order ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) > ts THEN true END) AS is_async
  FROM asked
  WINDOW in_order AS (PARTITION BY utid ORDER BY ts, seq)
)
SELECT
  seq, utid, id, ts, coalesce(dur, CASE WHEN async THEN -1 ELSE 0 END) AS dur, is_async, label, stack, code.wgsl,
  again, CASE kind WHEN 'render' THEN kind ELSE 'compute' END AS kind, left(md5(code.wgsl), 8) AS shader_hash,
  nullif(array_to_string(entry_points, ', '), '') AS entry_points
FROM build
LEFT JOIN code USING (seq)
QUALIFY row_number() OVER (PARTITION BY utid, id ORDER BY seq) = 1;

-- No label, or one of a letter or two that others share, as a minifier leaves, does not tell a pipeline from others.
-- local: utid, number, call_name
CREATE TABLE pipeline AS
SELECT
  seq AS id, utid, built.id AS number, label, kind, is_async, ts, dur, entry_points, shader_hash, wgsl, site.location,
  site.text AS stack,
  CASE
    WHEN length(label) > 2 OR count(*) OVER (PARTITION BY utid, label) = 1 AND label IS NOT NULL THEN label
    ELSE coalesce(nullif(concat_ws(' ', entry_points, '#' || shader_hash), ''), 'pipeline ' || built.id)
  END AS name,
  CASE kind WHEN 'render' THEN 'createRenderPipeline' ELSE 'createComputePipeline' END
    || CASE WHEN is_async THEN 'Async' ELSE '' END AS call_name
FROM built
LEFT JOIN line_site AS site USING (seq);

CREATE VIEW pass_command AS
SELECT
  call.seq, call.utid, call.pass, call.ts, call.event AS kind, coalesce(call.calls, 1) AS calls,
  pipeline.id AS pipeline_id, pipeline.name, least(pipeline.ts, call.ts) AS built_ts, call.workgroups
FROM line AS call
LEFT JOIN pipeline ON pipeline.utid = call.utid AND pipeline.number = call.pipeline
WHERE call.event IN ('dispatch', 'draw');

-- local: ts, name
CREATE VIEW command AS
SELECT
  call.seq AS id, work.seq AS launch_id, kind, call.calls, pipeline_id, call.ts, name,
  array_to_string(_ids(workgroups), ' x ') AS workgroups
FROM pass_command AS call
JOIN work ON work.utid = call.utid AND work.id = call.pass;

-- A pass without a label is named for its pipelines. What a render pass draws changes from frame to frame, so those
-- that share a pipeline and draw to like targets are one family, named for the pipelines that half of them use.
-- One that was built after the family's first pass cannot name that pass, so it is left out.
CREATE TABLE pass_name AS
WITH pass AS (
  SELECT utid, id, kind, _ids(writes) AS writes FROM line WHERE event = 'pass' AND label IS NULL
),
target AS (
  SELECT utid, pass, list(shape ORDER BY shape) AS shapes
  FROM (SELECT utid, id AS pass, unnest(writes) AS id FROM pass WHERE kind = 'render')
  LEFT JOIN resource USING (utid, id)
  GROUP BY utid, pass
),
used AS (
  SELECT utid, pass, name, min(seq) AS seq, min(built_ts) AS built_ts, max(ts) AS ts, shapes
  FROM pass_command AS call
  SEMI JOIN (SELECT utid, id AS pass FROM pass) AS unlabelled USING (utid, pass)
  LEFT JOIN target USING (utid, pass)
  WHERE name IS NOT NULL
  GROUP BY ALL
),
member AS (
  SELECT *, min(first_pass) OVER (PARTITION BY utid, pass) AS family,
    max(ts) OVER (PARTITION BY utid, pass) AS pass_ts
  FROM (
    SELECT *, CASE WHEN shapes IS NULL THEN pass ELSE min(pass) OVER (PARTITION BY utid, shapes, name) END AS first_pass
    FROM used
  )
),
usual AS (
  SELECT utid, family, name, min(seq) AS seq
  FROM member
  JOIN (SELECT utid, family, min(pass_ts) AS first_ts FROM member GROUP BY utid, family) USING (utid, family)
  GROUP BY utid, family, name, first_ts
  HAVING min(built_ts) <= first_ts
  QUALIFY 2 * count(*) >= max(count(*)) OVER (PARTITION BY utid, family)
),
family AS (
  SELECT utid, family, list(name ORDER BY seq) AS names FROM usual GROUP BY utid, family
)
SELECT
  utid, pass AS id,
  array_to_string(names[:3], ', ') || CASE WHEN len(names) > 3 THEN ', +' || (len(names) - 3) ELSE '' END AS name
FROM (SELECT DISTINCT utid, pass, family FROM member)
JOIN family USING (utid, family);
