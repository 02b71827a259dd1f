-- From text to typed lines. A line's number is its `seq`, and the id of whatever it becomes.

-- Milliseconds are read as text, then as a decimal, so that no float rounds them.
CREATE MACRO _ms_to_ns(ms) AS CASE
  WHEN abs(TRY_CAST(ms AS DECIMAL(24, 6))) < 4e12 THEN (TRY_CAST(ms AS DECIMAL(24, 6)) * 1000000)::BIGINT
END;

CREATE TABLE parsed AS
WITH text_line AS (
  SELECT first_line + generate_subscripts(texts, 1) - 1 AS seq, unnest(texts) AS text
  FROM (SELECT first_line, string_split(text, chr(10)) AS texts FROM piece)
),
member AS (
  SELECT seq, unnest(from_json(CASE WHEN json_valid(text) THEN text END, '{
    "event": "VARCHAR", "context": "VARCHAR", "time": "VARCHAR", "end": "VARCHAR", "id": "BIGINT",
    "kind": "VARCHAR", "label": "VARCHAR", "name": "VARCHAR", "device": "BIGINT", "size": "BIGINT",
    "usage": "BIGINT", "cause": "VARCHAR", "ids": ["BIGINT"], "reads": ["BIGINT"], "writes": ["BIGINT"],
    "src": "BIGINT", "dst": "BIGINT", "call": "VARCHAR", "calls": "BIGINT", "pass": "BIGINT",
    "pipeline": "BIGINT", "workgroups": ["BIGINT"], "passes": ["BIGINT"], "submit": "BIGINT",
    "begin_ns": "BIGINT", "end_ns": "BIGINT", "borrowed": "BOOLEAN", "after_submit": "BIGINT",
    "failed": "BOOLEAN", "reason": "VARCHAR", "code": "VARCHAR", "message": "VARCHAR", "version": "BIGINT",
    "url": "VARCHAR", "user_agent": "VARCHAR", "time_origin_ms": "VARCHAR",
    "cross_origin_isolated": "BOOLEAN", "adapter": "VARCHAR", "format": "VARCHAR", "extent": ["BIGINT"],
    "stack": "BIGINT", "frames": "JSON", "async": "BOOLEAN", "shaders": ["BIGINT"], "entry_points": ["VARCHAR"],
    "wgsl": "VARCHAR", "encoder": "VARCHAR", "bundles": ["VARCHAR"], "requested": "VARCHAR", "vsync": "DOUBLE",
    "each": "DOUBLE", "onnxruntime": "VARCHAR"
  }'))
  FROM text_line
  WHERE regexp_matches(text, '\S')
),
timed AS (
  SELECT
    * EXCLUDE (time, "end", time_origin_ms) REPLACE (coalesce(context, '') AS context, coalesce(device, 1) AS device),
    _ms_to_ns(time) AS local_ts,
    _ms_to_ns("end") - _ms_to_ns(time) AS dur,
    CASE WHEN _ms_to_ns(time_origin_ms) >= 0 THEN _ms_to_ns(time_origin_ms) END AS origin_ns
  FROM member
)
-- NULL for an event that is not known.
SELECT *, CASE
  WHEN event = 'start' THEN true
  WHEN event IS NULL OR local_ts IS NULL OR NOT _is_duration(dur) THEN false
  WHEN event IN ('stop', 'note', 'bind', 'dispatch', 'draw', 'copy', 'write', 'submit', 'error', 'cost', 'library')
    THEN true
  WHEN event IN ('device', 'destroy', 'collected', 'failed', 'pipeline', 'shader', 'stack', 'pass', 'rejected')
    THEN id IS NOT NULL
  WHEN event = 'create' THEN id IS NOT NULL AND coalesce(size BETWEEN 0 AND 1::BIGINT << 53, false)
  WHEN event = 'gpu_time' THEN pass IS NOT NULL
  WHEN event IN ('map', 'work_done', 'frame') THEN dur IS NOT NULL
  WHEN event IN ('phase_begin', 'phase_end') THEN name IS NOT NULL
  WHEN event IN ('measure', 'group', 'own') THEN name IS NOT NULL AND dur IS NOT NULL
END AS is_whole
FROM timed;

-- A page, a frame or a worker, each of which has a clock of its own.
CREATE TABLE context AS
SELECT
  context,
  row_number() OVER (ORDER BY min(origin_ns), min(seq)) AS utid,
  coalesce(min(origin_ns) - (SELECT epoch_ns FROM zero), 0) AS origin_ts,
  CASE WHEN bool_or(cross_origin_isolated) THEN 5000 ELSE 100000 END AS step_ns,
  min(kind) FILTER (event = 'start') AS kind,
  min(url) AS url,
  bool_or(version IS NOT NULL) AND NOT bool_or(event = 'stop') AS is_unfinished
FROM parsed
WHERE is_whole
GROUP BY context;

CREATE VIEW line AS
SELECT parsed.*, context.utid, context.origin_ts + local_ts AS ts
FROM parsed
JOIN context USING (context)
WHERE is_whole AND coalesce(_is_time(ts), true);

-- The id of the nth further thing that a line becomes.
CREATE MACRO _extra_id(seq, nth) AS seq + nth * 1000000000;

CREATE VIEW stats__times AS
SELECT 'tpext_time_out_of_range' AS name, count(*) FILTER (is_whole) - (SELECT count(*) FROM line) AS value FROM parsed;

CREATE VIEW stats__lines AS
SELECT
  unnest(['tpext_recording_line_damaged', 'tpext_recording_event_unknown', 'tpext_recording_note']) AS name,
  unnest([count(*) FILTER (NOT is_whole), count(*) FILTER (is_whole IS NULL),
    -- A page that asks again for an adapter, and gets one, has lost nothing.
    count(*) FILTER (event = 'note' AND code IS DISTINCT FROM 'no_adapter')
      + CASE WHEN bool_or(event = 'device') THEN 0 ELSE count(*) FILTER (code = 'no_adapter') END]) AS value
FROM parsed;

CREATE VIEW stats__contexts AS
SELECT 'tpext_recording_unfinished' AS name, count(*) AS value FROM context WHERE is_unfinished;
