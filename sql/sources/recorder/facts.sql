-- The page, its contexts, and what the recording can and cannot tell.

CREATE VIEW process AS
SELECT 1 AS upid, 1 AS pid, coalesce(arg_min(url, utid), 'page') AS name FROM context;

CREATE VIEW thread AS
SELECT utid, utid AS tid, 1 AS upid, concat_ws(' ', coalesce(kind, 'window'), url) AS name FROM context;

CREATE VIEW gpu AS
SELECT 1 AS ugpu, 0 AS gpu, arg_min(adapter, seq) AS name FROM member;

CREATE VIEW extent AS
SELECT unnest([min(ts), max(ts)]) AS ts FROM line HAVING min(ts) IS NOT NULL;

CREATE VIEW metadata AS
SELECT DISTINCT 'user_agent' AS name, user_agent AS str_value, 'multi' AS key_type
FROM member
WHERE user_agent IS NOT NULL
UNION ALL
SELECT 'tpext_recording_note', message, 'multi' FROM line WHERE event = 'note'
UNION ALL
SELECT DISTINCT 'onnxruntime_version', onnxruntime, 'multi' FROM line WHERE onnxruntime IS NOT NULL
UNION
-- A CDN's address names the version too.
SELECT 'onnxruntime_version', regexp_extract(frames, 'onnxruntime-web@(\d+\.\d+[\w.-]*)', 1), 'multi'
FROM line
WHERE event = 'stack' AND regexp_matches(frames, 'onnxruntime-web@\d+\.\d');

-- Animation frames begin on refreshes, though not on each. This is the longest interval that fits them.
CREATE VIEW metadata__refresh AS
WITH beat AS (
  SELECT vsync - lag(vsync) OVER (PARTITION BY utid ORDER BY seq) AS ms
  FROM (SELECT utid, seq, TRY_CAST(vsync AS DOUBLE) AS vsync FROM line WHERE event = 'frame')
),
fitting AS (
  SELECT hertz
  FROM (SELECT hertz, ms * hertz / 1000 AS refreshes
    FROM beat CROSS JOIN (SELECT unnest([60, 75, 90, 100, 120, 144, 165, 240]) AS hertz))
  GROUP BY hertz
  HAVING count(refreshes) >= 3
    AND count(*) FILTER (refreshes > 0.5 AND abs(refreshes - round(refreshes)) < 0.06) >= 0.8 * count(refreshes)
)
SELECT 'tpext_refresh_ns' AS name, round(1e9 / min(hertz))::BIGINT AS int_value FROM fitting HAVING count(*) > 0;

CREATE VIEW capability AS
WITH seen AS (
  SELECT
    bool_or(event = 'gpu_time') AS has_times, bool_or(event = 'pass' OR version IS NOT NULL) AS has_passes,
    bool_or(event = 'create' OR version IS NOT NULL) AS has_buffers, bool_or(version IS NOT NULL) AS has_uses,
    bool_or(event IN ('phase_begin', 'measure', 'frame')) OR EXISTS (SELECT 1 FROM unmarked_model) AS has_phases,
    coalesce(min(why_untimed), 'the page ran no pass or copy') AS untimed,
    'this log does not hold them; `tpext record` takes one that does' AS partial
  FROM gist
)
SELECT unnest([
  {'name': 'stages', 'recorded': has_times, 'note': CASE
    WHEN has_times THEN 'a pass is timed as a whole; uploads through the queue are not timed'
    WHEN has_uses THEN untimed ELSE partial END},
  {'name': 'launches', 'recorded': has_passes,
    'note': CASE WHEN has_passes THEN 'the calls that encode passes and copies' ELSE partial END},
  {'name': 'submits', 'recorded': true, 'note': NULL},
  {'name': 'gpu_waits', 'recorded': has_uses,
    'note': CASE WHEN has_uses THEN 'barriers are derived from what passes and copies write and use' ELSE partial END},
  {'name': 'host_waits', 'recorded': has_passes,
    'note': CASE WHEN has_passes THEN 'promises, which do not block the page' ELSE partial END},
  {'name': 'buffers', 'recorded': has_buffers,
    'note': CASE WHEN has_buffers THEN 'a texture''s size is that of its texels' ELSE partial END},
  {'name': 'phases', 'recorded': has_phases,
    'note': CASE WHEN NOT has_phases THEN 'mark them in the page with performance.measure or tpextRecorder.phase' END}
], recursive := true)
FROM seen;

-- The keys are those of ../mixins/page_anchors/. Under --chromium-trace each context begins with a measure of its own.
CREATE VIEW anchor AS
WITH measure AS (
  SELECT name, local_ts, ts FROM line WHERE event = 'measure'
  UNION ALL
  SELECT 'tpext-clock ' || coalesce(context, ''), local_ts, ts FROM line WHERE event = 'start'
)
SELECT 'measure ' || local_ts // 1000 || ' ' || name AS key, min(ts) AS ts FROM measure GROUP BY key
UNION ALL
SELECT 'page zero', 0 FROM member HAVING NOT bool_or(event = 'measure') AND count(*) FILTER (event = 'start') <= 1;
