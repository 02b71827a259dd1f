-- From stacks to the user's lines of code. docs/capture/webgpu.md has the rules.

CREATE MACRO _web_origin(url) AS regexp_extract(url, '^(?:blob:)?([a-z]+://[^/]*)', 1);

-- The package that a file belongs to. Those that run models are known by their files too, as pages copy them.
CREATE MACRO _package_of(address) AS CASE
  WHEN regexp_matches(address, '(^|/)(transformers(\.web)?(\.min)?|@(huggingface|xenova)_transformers)\.m?js$')
    OR regexp_matches(address, '@(huggingface|xenova)/transformers') THEN 'transformers.js'
  WHEN regexp_matches(address, '(^|/)(ort(-wasm[^/]*|(\.(all|webgpu|wasm|jspi|bundle|min))+(-[\w-]{8})?)\.(m?js|wasm)$|onnxruntime-web[@/_.])')
    THEN 'onnxruntime-web'
  ELSE nullif(regexp_extract(
    address, '^.*(?:node_modules/(?:\.vite/deps/)?|-packages/|/npm/|//unpkg\.com/|//esm\.sh/)((?:@[^/]+/)?[\w-]+)', 1
  ), '')
END;

-- A stack's last line counts, as `tpext record` writes it again once source maps have resolved it.
--
-- A frame is the user's own if its script is from the page's origin, and it is no package's, on no map's ignore list, and
-- no glue. Glue is the file that WebAssembly calls. Where onnxruntime is bundled with the user's code and there is no
-- map, its frames reach out to the last method that runs a model, as those names survive a minifier.
--
-- `passage` tells apart the ways through WebAssembly, as those of loading and of running.
CREATE TABLE site AS
WITH stack AS (
  SELECT utid, id, from_json(TRY_CAST(frames AS JSON), '[{
    "function": "VARCHAR", "url": "VARCHAR", "source": "VARCHAR", "line": "BIGINT", "ignored": "BOOLEAN", "wasm": "BOOLEAN"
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
    utid, id, place, "function", wasm, ignored, source IS NOT NULL AS is_mapped,
    _web_origin(frame.url) = _web_origin(context.url) AS is_local,
    regexp_replace(coalesce(source, frame.url), '[?#].*', '') AS address,
    CASE
      WHEN starts_with(address, 'file://') THEN address[8:]
      WHEN is_local AND starts_with(address, _web_origin(context.url) || '/')
        THEN coalesce(nullif(address[length(_web_origin(context.url)) + 2:], ''), 'index.html')
      ELSE address
    END AS file,
    CASE WHEN wasm THEN '(WebAssembly)' ELSE coalesce("function", '(anonymous)') || ' ' || file || ':' || line END AS text,
    CASE WHEN regexp_matches("function", '\b_Ort[A-Z]') THEN 'onnxruntime-web' ELSE _package_of(address) END AS package
  FROM frame
  JOIN context USING (utid)
),
neighboured AS (
  SELECT *, lead(wasm) OVER outwards AS is_import, regexp_matches(lag("function") OVER outwards, '\b_Ort[A-Z]') AS calls_ort
  FROM worded
  WINDOW outwards AS (PARTITION BY utid, id ORDER BY place)
),
bounded AS (
  SELECT
    *, arg_min(address, place) FILTER (calls_ort AND NOT is_mapped) OVER own_stack AS bundle,
    bool_or(is_import) OVER (PARTITION BY utid, id, address) AS is_glue,
    min(place) FILTER (wasm) OVER own_stack AS first_wasm, max(place) FILTER (wasm) OVER own_stack AS last_wasm
  FROM neighboured
  WINDOW own_stack AS (PARTITION BY utid, id)
),
judged AS (
  SELECT *, is_local AND ignored IS NOT true AND wasm IS NOT true AND _package_of(address) IS NULL
    AND NOT contains('/' || address, '/node_modules/') AND coalesce(CASE
      WHEN address = bundle THEN place > max(place) FILTER (address = bundle AND (calls_ort OR regexp_matches("function",
        '\.(run|create|loadModel|createInferenceSessionHandler|_call|forward|generate|from_pretrained)$|\[as _forward\]$'
      ))) OVER (PARTITION BY utid, id)
      ELSE NOT is_glue
    END, true) AS is_own
  FROM bounded
)
SELECT
  utid, id AS stack, arg_min(text, place) FILTER (is_own) AS location, string_agg(text, chr(10) ORDER BY place) AS text,
  arg_max(package, place) AS package, NOT arg_min(coalesce(is_own, false), place) AS is_in_library,
  bool_or(package = 'onnxruntime-web') AS is_onnxruntime, bool_or(contains("function", '_OrtRun')) AS begins_run,
  CASE WHEN bool_or(wasm OR place = 1 AND package = 'onnxruntime-web')
    THEN coalesce(string_agg(text, ' ' ORDER BY place) FILTER (place BETWEEN first_wasm AND last_wasm), '') END AS passage
FROM judged
GROUP BY utid, id;

CREATE TABLE unowned_site AS
SELECT * FROM site WHERE location IS NULL AND stack >= 0;

-- WebAssembly that awaits is resumed from a promise, with none of its callers. Such a call has the line of the last that
-- took its passage. Else a worker's has the line that last posted to a worker. Else the library is named.
-- when: unowned_site
CREATE TABLE line_site AS
WITH called AS MATERIALIZED (
  SELECT seq, ts, site.* FROM line JOIN site USING (utid, stack)
),
sender AS (
  SELECT line.utid, ts, location
  FROM line
  LEFT JOIN site ON site.utid = line.utid AND site.stack = line.id
  WHERE event = 'stack' AND id < 0 AND (location IS NOT NULL OR text IS NULL)
),
engine AS (
  SELECT utid, coalesce(max(package), 'WebAssembly') AS package FROM site WHERE passage IS NOT NULL GROUP BY utid
)
SELECT seq, location, text FROM called WHERE location IS NOT NULL
UNION ALL
SELECT call.seq, coalesce(
  earlier.location, CASE WHEN context.kind = 'worker' AND sender.utid <> call.utid THEN sender.location END,
  '(' || coalesce(call.package, CASE WHEN call.passage IS NOT NULL THEN engine.package END) || ')'
), call.text
FROM (SELECT * FROM called WHERE location IS NULL) AS call
JOIN context USING (utid)
LEFT JOIN engine USING (utid)
ASOF LEFT JOIN (SELECT * FROM called WHERE location IS NOT NULL) AS earlier
  ON earlier.utid = call.utid AND earlier.passage = call.passage AND earlier.seq < call.seq
ASOF LEFT JOIN sender ON sender.ts <= call.ts;

CREATE VIEW line_site AS
SELECT seq, location, text FROM line JOIN site USING (utid, stack);

-- when: site
CREATE VIEW call_site AS
WITH called AS (
  SELECT seq, location, text AS stack FROM line_site SEMI JOIN (SELECT seq FROM line WHERE event NOT IN ('create', 'error')) USING (seq)
)
SELECT seq AS id, location, stack FROM called
UNION ALL
SELECT id, location, stack FROM host_wait JOIN called USING (seq) WHERE id <> seq;
