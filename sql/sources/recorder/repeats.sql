-- What the page does again though it could have kept the result.

-- A line may be a tally of many calls, of which it gives only the time in all. Tallies that take turns are laid end to
-- end, each as early as it can be.
-- when: member.busy
CREATE TABLE tally AS
WITH summed AS (
  SELECT seq, utid, ts, least(busy, dur) AS dur, sum(least(busy, dur)) OVER in_order - least(busy, dur) AS earlier_dur
  FROM line
  WHERE event IN ('bind', 'write') AND busy >= 0 AND dur >= 0
  WINDOW in_order AS (PARTITION BY utid ORDER BY ts, seq)
)
SELECT seq, (earlier_dur + max(ts - earlier_dur) OVER (PARTITION BY utid ORDER BY ts, seq))::BIGINT AS ts, dur
FROM summed;

CREATE VIEW tally AS
SELECT 0::BIGINT AS seq, 0::BIGINT AS ts, 0::BIGINT AS dur WHERE false;

CREATE MACRO _calls(calls) AS CASE WHEN calls BETWEEN 1 AND 1e9 THEN calls ELSE 1 END;

-- Before version 3 the calls that make an object have no end. One lasts until a like call that follows it at once.
CREATE MACRO _until_next(seq, ts, next_seq, next_ts) AS
CASE WHEN next_seq = seq + 1 THEN least(greatest(next_ts - ts, 0), 200000) ELSE 0 END;

-- Before version 3 a bind group is known only by its resources.
CREATE VIEW remade_bind_group AS
SELECT
  seq, utid, coalesce(tally.ts, line.ts) AS ts,
  coalesce(tally.dur, line.dur, _until_next(seq, line.ts, lead(seq) OVER in_order, lead(line.ts) OVER in_order)) AS dur,
  'createBindGroup' AS name,
  least(coalesce(again, (seq > min(seq) OVER (PARTITION BY utid, ids) AND ids IS NOT NULL)::INTEGER), _calls(calls)) AS calls
FROM line
LEFT JOIN tally USING (seq)
WHERE event = 'bind'
WINDOW in_order AS (PARTITION BY utid ORDER BY seq);

-- A buffer or texture is made again if a pool would have had one like it to spare. Each is in use until the last call
-- that names it; one that none names, until it is freed.
CREATE VIEW remade_resource AS
WITH made AS (
  SELECT
    seq, utid, id, ts, coalesce(dur, _until_next(seq, ts, lead(seq) OVER in_order, lead(ts) OVER in_order)) AS dur, kind,
    hash(utid, device, kind, size, usage, format, extent) AS likeness
  FROM line
  WHERE event IN ('create', 'destroy', 'write', 'bind')
  WINDOW in_order AS (PARTITION BY utid ORDER BY seq)
  QUALIFY event = 'create' AND count(*) OVER (PARTITION BY event, likeness) >= 3
),
named AS (
  SELECT utid, resource AS id, seq, false AS is_free FROM resource_use
  UNION ALL
  SELECT utid, id, seq, event IN ('destroy', 'collected') FROM line WHERE event IN ('write', 'map', 'destroy', 'collected')
),
life AS (
  SELECT made.seq, likeness, coalesce(max(named.seq) FILTER (NOT is_free), min(named.seq)) AS last_seq
  FROM made
  LEFT JOIN named USING (utid, id)
  GROUP BY made.seq, likeness
),
counted AS (
  SELECT *, sum(change) OVER (PARTITION BY likeness ORDER BY seq, change) AS in_use
  FROM (SELECT likeness, unnest([seq, last_seq]) AS seq, unnest([1, -1]) AS change FROM life)
  WHERE seq IS NOT NULL
),
spared AS (
  SELECT seq
  FROM counted
  WHERE change = 1
  QUALIFY in_use <= max(in_use) OVER (PARTITION BY likeness ORDER BY seq ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
)
SELECT
  seq, utid, ts, dur, CASE kind WHEN 'texture' THEN 'createTexture' ELSE 'createBuffer' END AS name,
  1 AS calls
FROM made
SEMI JOIN spared USING (seq);

-- These calls are slices only where they make something again.
CREATE TABLE remade AS
SELECT * FROM remade_bind_group WHERE calls > 0
UNION ALL
SELECT * FROM remade_resource
UNION ALL
SELECT seq, utid, ts, coalesce(dur, 0), 'createShaderModule', 1
FROM line
WHERE event = 'shader'
QUALIFY again > 0 OR wgsl IS NOT NULL AND seq > min(seq) OVER (PARTITION BY utid, wgsl);

-- Before version 3 a pipeline is known only by its shaders and label, and a pass does not say how many of its draws
-- were in bundles: none were if it names no bundle, and took longer than bundles do.
CREATE VIEW repeat AS
WITH drawn AS (
  SELECT
    seq, utid, label, CASE
      WHEN bundled IS NOT NULL THEN try(calls - bundled)
      WHEN context IN (SELECT context FROM gist WHERE version >= 3) OR bundles IS NULL AND dur / 300 >= calls THEN calls
    END AS draws
  FROM line
  WHERE event = 'pass' AND kind = 'render' AND calls BETWEEN 100 AND 1e9
)
SELECT seq AS id, 'object' AS kind, calls FROM remade
UNION ALL
SELECT seq, 'object', 1
FROM built
QUALIFY coalesce(again > 0,
  shader_hash IS NOT NULL AND seq > min(seq) OVER (PARTITION BY utid, kind, label, shader_hash, entry_points))
UNION ALL
SELECT seq, 'draw', draws
FROM drawn
WHERE draws BETWEEN 100 AND 1e9 AND seq IN (SELECT seq FROM work)
QUALIFY list_contains(list(draws) OVER (PARTITION BY utid, label ORDER BY seq ROWS BETWEEN 16 PRECEDING AND 1 PRECEDING),
  draws);
