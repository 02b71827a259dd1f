-- Each line is a scope that was timed on the GPU. Scopes nest, parents first.

CREATE TABLE scope AS
WITH line AS (
  SELECT first_line + generate_subscripts(texts, 1) - 1 AS id, unnest(texts) AS text
  FROM (SELECT first_line, string_split(text, chr(10)) AS texts FROM piece)
),
parsed AS (
  SELECT id, unnest(regexp_extract(text, '"ts":([^,]+), "dur":([^,]+), "ph":"X", "name":"(.*)" \},?\s*$', ['ts', 'dur', 'name']))
  FROM line
  WHERE NOT regexp_full_match(text, '[\s{}\],]*|"traceEvents": \[\s*')
)
SELECT
  id, name, try((parsed.ts::DECIMAL(30, 3) * 1000)::BIGINT) AS ts, try((parsed.dur::DECIMAL(30, 3) * 1000)::BIGINT) AS dur,
  parsed.ts = '' AS is_damaged
FROM parsed;

CREATE VIEW stage AS
SELECT id, ts AS raw_ts, dur, name, 'other' AS kind, 0 AS queue_id, 0 AS clock_id
FROM scope
WHERE _is_time(ts) AND _is_duration(dur);

CREATE VIEW stats__scopes AS
SELECT
  unnest(['tpext_recording_line_damaged', 'tpext_time_out_of_range']) AS name,
  unnest([count(*) FILTER (is_damaged), count(*) FILTER (NOT is_damaged) - (SELECT count(*) FROM stage)]) AS value
FROM scope;

-- Kind 2 is a complete slice.
-- native: nest
CREATE TABLE nested AS
SELECT id, 0 AS track, raw_ts AS ts, dur, name, 2 AS kind, 1 AS spill FROM stage;

CREATE VIEW slice AS
SELECT id, ts, dur, name, depth, parent_id, coalesce(lane, 0) AS track_id FROM nested;

CREATE VIEW track AS
SELECT DISTINCT track_id AS id, 0 AS track_group_id, 'wgpu queue' AS name, 'gpu_render_stage' AS type, 0 AS ugpu FROM slice;

CREATE VIEW gpu_slice AS
SELECT id, 0 AS hw_queue_id FROM stage;

-- The analyses count nested stages once on a queue of this kind.
CREATE VIEW queue AS
SELECT 0 AS id, 'wgpu queue' AS name, 'hardware' AS kind, 0 AS gpu_id, 0 AS ugpu;

CREATE VIEW gpu AS
SELECT 0 AS ugpu, 0 AS gpu;

-- There is no host event, so the GPU's clock is the trace's.
CREATE VIEW clock AS
SELECT 0 AS id, 'GPU' AS domain, 'stated' AS policy;

CREATE VIEW capability AS
SELECT name, name = 'stages' AS recorded, CASE name
  WHEN 'stages' THEN 'the scopes that the program opened, which may nest'
  ELSE 'wgpu-profiler writes only GPU times; a build for the web can be recorded with `tpext record`'
END AS note
FROM (SELECT unnest(['stages', 'launches', 'submits', 'gpu_waits', 'host_waits', 'buffers', 'phases']) AS name);
