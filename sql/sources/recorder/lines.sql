-- From members to sound lines. A line's number is its `seq`, and the id of whatever it becomes.

CREATE MACRO _ids(list) AS TRY_CAST(list AS BIGINT[]);

CREATE MACRO _texts(list) AS from_json(TRY_CAST(list AS JSON), '["VARCHAR"]');

CREATE MACRO _length(ts, end_ts) AS CASE WHEN _is_time(ts) AND _is_time(end_ts) THEN end_ts - ts END;

-- These lines cannot occur twice. Others can: two writes may be alike, and fall in one tick of the clock.
CREATE MACRO _occurs_once(event, id) AS event IN ('start', 'frame') OR event IN ('create', 'submit') AND id IS NOT NULL;

CREATE TABLE repeating_context AS
SELECT DISTINCT context
FROM member
WHERE _occurs_once(event, id)
GROUP BY context, event, id, local_ts, local_end_ts
HAVING count(*) > 1;

-- A stretch of lines may be there again, as in a recording that was joined to itself. A line like an earlier one is
-- part of such a repeat if the last line that cannot occur twice was. A context's first line counts as one of those.
-- when: repeating_context
CREATE VIEW unsound__repeats AS
WITH compared AS (
  SELECT
    seq, context, seq > min(seq) OVER (PARTITION BY content) AS is_like_earlier,
    _occurs_once(event, id) OR min(seq) OVER (PARTITION BY content) = min(seq) OVER (PARTITION BY context) AS tells
  FROM (
    SELECT seq, context, event, id, hash(*COLUMNS(* EXCLUDE (seq))) AS content
    FROM member
    ANTI JOIN unreadable USING (seq)
  )
)
SELECT seq, true AS is_damaged
FROM compared
QUALIFY is_like_earlier AND last_value(CASE WHEN tells THEN is_like_earlier END IGNORE NULLS)
  OVER (PARTITION BY context ORDER BY seq);

CREATE VIEW unsound AS
SELECT seq, is_damaged = 1 AS is_damaged FROM unreadable;

-- native: gather
CREATE TABLE unreadable AS
SELECT * FROM (
  SELECT seq, NOT CASE
    WHEN event IS NULL THEN false
    WHEN event = 'start' THEN true
    WHEN _is_time(local_ts) IS NOT true OR NOT _is_duration(dur) THEN false
    WHEN event = 'gpu_time' THEN pass IS NOT NULL
    WHEN event IN ('stop', 'note', 'bind', 'dispatch', 'draw', 'copy', 'write', 'submit', 'error', 'cost', 'library')
      THEN true
    WHEN event IN ('device', 'destroy', 'collected', 'failed', 'pipeline', 'shader', 'stack', 'pass', 'rejected')
      THEN id IS NOT NULL
    WHEN event = 'create' THEN id IS NOT NULL AND coalesce(size BETWEEN 0 AND 1::BIGINT << 53, false)
    WHEN event IN ('map', 'work_done', 'frame') THEN dur IS NOT NULL
    WHEN event IN ('phase_begin', 'phase_end') THEN name IS NOT NULL
    WHEN event IN ('measure', 'group', 'own') THEN name IS NOT NULL AND dur IS NOT NULL
  END AS is_damaged -- NULL for an event that is not known
  FROM (SELECT seq, event, local_ts, _length(local_ts, local_end_ts) AS dur, id, pass, size, name FROM member)
) WHERE is_damaged IS NOT false;

-- What the sound lines of each event say about their context.
CREATE TABLE gist AS
SELECT
  coalesce(context, '') AS context, event, count(*) AS lines, min(seq) AS seq, max(version) AS version, min(url) AS url,
  min(CASE WHEN origin_ns >= 0 AND _is_time(origin_ns) THEN origin_ns END) AS origin_ns,
  max(cross_origin_isolated) AS is_isolated, min(CASE event WHEN 'start' THEN kind END) AS kind,
  min(CASE WHEN code IN ('no_timestamps', 'no_adapter', 'lost_timestamps') THEN message END) AS why_untimed
FROM member
ANTI JOIN unsound USING (seq)
GROUP BY 1, 2;

-- A page, a frame or a worker, each of which has a clock of its own.
CREATE TABLE context AS
SELECT
  context,
  row_number() OVER (ORDER BY min(origin_ns), min(seq)) AS utid,
  coalesce(min(origin_ns) - (SELECT epoch_ns FROM zero), 0) AS origin_ts,
  CASE WHEN max(is_isolated) = 1 THEN 5000 ELSE 100000 END AS step_ns,
  min(kind) AS kind,
  min(url) AS url,
  bool_or(version IS NOT NULL) AND NOT bool_or(event = 'stop') AS is_unfinished
FROM gist
GROUP BY context;

-- native: gather
CREATE TABLE line_time AS
SELECT
  seq, utid, origin_ts + CASE WHEN _is_time(local_ts) THEN local_ts END AS ts, _length(local_ts, local_end_ts) AS dur
FROM member
JOIN context ON context.context = coalesce(member.context, '')
ANTI JOIN unsound USING (seq)
WHERE coalesce(_is_time(ts), true);

-- native: join
CREATE TABLE placed_member AS
SELECT member.*, time.utid, time.ts, time.dur FROM member AS member LEFT JOIN line_time AS time ON time.seq = member.seq;

CREATE VIEW line AS
SELECT * FROM placed_member WHERE utid IS NOT NULL;

-- The id of the nth further thing that a line becomes.
CREATE MACRO _extra_id(seq, nth) AS seq + nth * 1000000000;

CREATE VIEW stats__times AS
SELECT 'tpext_time_out_of_range' AS name, sum(lines) - (SELECT count(*) FROM line_time) AS value FROM gist;

CREATE VIEW stats__lines AS
SELECT
  unnest(['tpext_recording_line_damaged', 'tpext_recording_event_unknown']) AS name,
  unnest([count(is_damaged), count(*) - count(is_damaged)]) AS value
FROM unsound;

-- A page that asks again for an adapter, and gets one, has lost nothing.
CREATE VIEW stats__notes AS
SELECT
  'tpext_recording_note' AS name,
  count(*) FILTER (event = 'note' AND code IS DISTINCT FROM 'no_adapter')
    + CASE WHEN bool_or(event = 'device') THEN 0 ELSE count(*) FILTER (code = 'no_adapter') END AS value
FROM member;

CREATE VIEW stats__contexts AS
SELECT 'tpext_recording_unfinished' AS name, count(*) AS value FROM context WHERE is_unfinished;
