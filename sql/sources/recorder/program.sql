-- The page's lines of code, and the errors that WebGPU reported.

CREATE MACRO _web_origin(url) AS regexp_extract(url, '^(?:blob:)?([a-z]+://[^/]*)', 1);

-- A stack's last line counts, as `tpext record` writes it again once source maps have resolved it. A frame is the
-- user's own if its script is from the page's origin, and its file is neither a package's nor on a map's ignore list.
CREATE TABLE site AS
WITH stack AS (
  SELECT utid, id, from_json(TRY_CAST(frames AS JSON), '[{
    "function": "VARCHAR", "url": "VARCHAR", "source": "VARCHAR", "line": "BIGINT", "ignored": "BOOLEAN"
  }]') AS frames
  FROM line
  WHERE event = 'stack'
  QUALIFY row_number() OVER (PARTITION BY utid, id ORDER BY seq DESC) = 1
),
frame AS (
  SELECT utid, id, generate_subscripts(frames, 1) AS place, unnest(frames, recursive := true) FROM stack
),
worded AS (
  SELECT
    utid, id, place, _web_origin(frame.url) = _web_origin(context.url) AS is_local,
    regexp_replace(coalesce(source, frame.url), '[?#].*', '') AS address,
    CASE
      WHEN starts_with(address, 'file://') THEN address[8:]
      WHEN is_local AND starts_with(address, _web_origin(context.url) || '/')
        THEN coalesce(nullif(address[length(_web_origin(context.url)) + 2:], ''), 'index.html')
      ELSE address
    END AS file,
    coalesce("function", '(anonymous)') || ' ' || file || ':' || line AS text,
    is_local AND ignored IS NOT true AND NOT contains('/' || address, '/node_modules/') AS is_own
  FROM frame
  JOIN context USING (utid)
)
SELECT utid, id AS stack, arg_min(text, place) FILTER (is_own) AS location, string_agg(text, chr(10) ORDER BY place) AS text
FROM worded
GROUP BY utid, id;

-- when: site
CREATE VIEW call_site AS
WITH called AS (
  SELECT seq, location, text AS stack FROM line JOIN site USING (utid, stack) WHERE event NOT IN ('create', 'error')
)
SELECT seq AS id, location, stack FROM called
UNION ALL
SELECT id, location, stack FROM host_wait JOIN called USING (seq) WHERE id <> seq;

-- An error comes later than its call, and names none. One about commands is put down to the last submit that was
-- rejected, if the page did not catch it. Version 1 notes only the first error, and a lost device.
CREATE VIEW error AS
WITH reported AS (
  SELECT utid, ts, kind, message, id, stack FROM line WHERE event = 'error'
  UNION ALL
  SELECT
    utid, ts,
    CASE
      WHEN code = 'device_lost' THEN code
      WHEN regexp_matches(message, '(?i)out.of.(\w+.)?memory|not enough memory') THEN 'out_of_memory'
      ELSE 'validation'
    END,
    regexp_replace(message, '^the (page''s first WebGPU error|GPU device was lost): ', ''), NULL, NULL
  FROM line
  WHERE event = 'note' AND code IN ('webgpu_error', 'device_lost')
),
refused AS (
  SELECT utid, ts, stack FROM line SEMI JOIN rejected ON rejected.utid = line.utid AND rejected.submit = line.id
  WHERE event = 'submit'
)
SELECT reported.ts, reported.kind, replace(reported.message, chr(0), '') AS message, made.size AS bytes, site.location
FROM reported
LEFT JOIN resource USING (utid, id)
LEFT JOIN line AS made ON made.seq = resource.seq
ASOF LEFT JOIN refused ON refused.utid = reported.utid AND refused.ts <= reported.ts
LEFT JOIN site ON site.utid = reported.utid AND site.stack = coalesce(made.stack, reported.stack,
  CASE WHEN regexp_matches(reported.message, '(?i)encod|submit') THEN refused.stack END);
