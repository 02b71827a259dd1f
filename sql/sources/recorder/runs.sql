-- A model's loading and its runs, found from its work where the page marks none. See docs/methods/models.md.

-- A context runs a model if it never draws, and a library dispatches for it. onnxruntime is also told by the usage of
-- its buffers: 396 for storage, and 6 for staging.
CREATE TABLE model_context AS
WITH habit AS (
  SELECT
    utid, bool_or(event = 'draw' OR event = 'pass' AND kind IS NOT DISTINCT FROM 'render') AS draws,
    bool_or(event IN ('pass', 'pipeline') AND is_in_library) AS uses_library,
    bool_or(event = 'create' AND is_onnxruntime) OR bool_or(event = 'create' AND usage = 396 AND label IS NULL)
      AND bool_or(event = 'create' AND usage = 6) AND bool_or(version IS NOT NULL)
      AND NOT bool_or(event = 'pass' AND is_in_library IS false) AS is_onnxruntime
  FROM line
  LEFT JOIN site USING (utid, stack)
  WHERE event IN ('start', 'draw', 'pass', 'pipeline', 'create')
  GROUP BY utid
)
SELECT utid, is_onnxruntime FROM habit WHERE NOT draws AND (uses_library OR is_onnxruntime);

-- when: model_context
CREATE VIEW metadata__onnxruntime AS
SELECT 'tpext_onnxruntime_web' AS name, CASE WHEN bool_or(f16 = 1) THEN 'shader-f16' ELSE '' END AS str_value
FROM model_context
JOIN line USING (utid)
WHERE is_onnxruntime AND event = 'device' AND NOT EXISTS (SELECT 1 FROM line WHERE event = 'draw')
HAVING count(*) > 0;

-- when: model_context
CREATE TABLE unmarked_model AS
SELECT utid
FROM model_context
WHERE utid NOT IN (SELECT utid FROM line WHERE event = 'frame')
  AND NOT EXISTS (SELECT 1 FROM own_phase WHERE kind IN ('run', 'step', 'frame'));

CREATE VIEW unmarked_model AS
SELECT utid FROM model_context;

-- A leg is the dispatches between two waits for the GPU. `last_seq` and `end_ts` are those of its last wait.
-- when: model_context
CREATE TABLE leg AS
WITH step AS (
  SELECT utid, seq, ts, name, pipeline_id, NULL AS end_ts FROM pass_command WHERE kind = 'dispatch'
  UNION ALL
  SELECT utid, seq, ts, NULL, NULL, end_ts
  FROM host_wait
  WHERE method IS NOT NULL AND coalesce(work_seq NOT IN (SELECT seq FROM timestamp_copy), true)
),
numbered AS (
  SELECT *, count(CASE WHEN opens THEN 1 END) OVER (PARTITION BY utid ORDER BY ts, seq) AS number
  FROM (
    SELECT *, end_ts IS NULL AND lag(end_ts, 1, 0) OVER (PARTITION BY utid ORDER BY ts, seq) IS NOT NULL AS opens
    FROM step
    SEMI JOIN model_context USING (utid)
  )
)
SELECT
  utid, number, min(seq) AS first_seq, max(seq) AS last_seq, max(end_ts) AS end_ts,
  list(name ORDER BY seq) FILTER (end_ts IS NULL) AS names, names[-3:] AS ending
FROM numbered
WHERE number > 0
GROUP BY utid, number;

-- A run is one leg, or several where nodes on the CPU need data in its middle. Then the first leg's ending comes again at
-- even steps, or neither it nor the last leg's does; and no stack shows that a later leg is another session's run. A sole
-- leg in which the first operator comes again late may be many runs that read nothing back. Those are left to the guess
-- from repetition.
-- when: unmarked_model
CREATE TABLE whole_run AS
WITH cycled AS (
  SELECT
    *, count(CASE WHEN is_like_first THEN 1 END) OVER (PARTITION BY utid ORDER BY number) AS cycle,
    count(*) OVER (PARTITION BY utid, ending) AS namesakes
  FROM (SELECT *, ending = first(ending) OVER (PARTITION BY utid ORDER BY number) AS is_like_first FROM leg)
  SEMI JOIN unmarked_model USING (utid)
),
cycle AS (
  SELECT utid, cycle, count(*) AS legs, arg_max(namesakes, number) AS namesakes, max(cycle) OVER (PARTITION BY utid) AS cycles
  FROM cycled
  GROUP BY utid, cycle
),
other_session AS (
  SELECT cycled.utid
  FROM (SELECT utid, seq FROM line JOIN site USING (utid, stack) WHERE begins_run) AS call
  ASOF JOIN cycled ON cycled.utid = call.utid AND cycled.last_seq >= call.seq
  WHERE NOT is_like_first
),
habit AS (
  SELECT utid, utid NOT IN (SELECT utid FROM other_session) AND CASE max(cycles)
    WHEN 1 THEN max(namesakes) = 1
    ELSE min(legs) FILTER (cycle < cycles) = max(legs)
  END AS is_cyclic
  FROM cycle
  GROUP BY utid
)
SELECT
  utid, CASE WHEN is_cyclic THEN cycle ELSE cycled.number END AS number, min(first_seq) AS first_seq,
  max(last_seq) AS last_seq, max(end_ts) AS end_ts
FROM cycled
JOIN habit USING (utid)
GROUP BY 1, 2
HAVING max(end_ts) IS NOT NULL
QUALIFY count(*) OVER (PARTITION BY utid) > 1 OR count(*) > 1 OR NOT bool_or(list_contains(names[len(names) // 2 + 2:], names[1]));

CREATE TABLE whole_run AS
SELECT utid, seq AS number, seq AS first_seq, seq AS last_seq, ts AS end_ts FROM line WHERE false;

-- Loading ends with the last upload, before the first dispatch, to a buffer that keeps it: one that nothing else writes,
-- and that is not freed before the last run. A large weight may be freed once it has been rearranged, but unlike an
-- input nothing of its size is uploaded after the first leg.
-- when: unmarked_model
CREATE TABLE loading AS
WITH own AS MATERIALIZED (
  SELECT
    utid, seq, event, id, ts, ts + coalesce(dur, 0) AS end_ts, _ids(writes) AS writes, coalesce(dst, id) AS target, src, size,
    (SELECT min(first_seq) FROM leg WHERE leg.utid = line.utid) AS dispatch_seq
  FROM line
  SEMI JOIN unmarked_model USING (utid)
  WHERE event IN ('device', 'create', 'write', 'copy', 'pass', 'destroy', 'submit')
),
touch AS (
  SELECT utid, target AS id, seq, event = 'write' OR src IS NOT NULL AS fills, dispatch_seq FROM own WHERE event IN ('write', 'copy')
  UNION ALL
  SELECT utid, unnest(writes), seq, false, dispatch_seq FROM own WHERE event = 'pass'
  UNION ALL
  SELECT utid, id, seq, false, dispatch_seq
  FROM own
  WHERE event = 'destroy' AND seq < (SELECT max(last_seq) FROM leg WHERE leg.utid = own.utid) AND (size < 65536 OR size IN (
    SELECT size FROM own WHERE event IN ('write', 'copy') AND seq > (SELECT min(last_seq) FROM leg)
  ))
),
weight AS (
  SELECT utid, min(touch.seq) AS seq
  FROM touch
  JOIN resource USING (utid, id)
  WHERE usage & 128 <> 0
  GROUP BY utid, id
  HAVING count(*) = 1 AND bool_and(fills AND coalesce(touch.seq < dispatch_seq, true))
),
-- An upload's submit, and the end of its staging buffer, belong to it.
bound AS (
  SELECT own.utid, min(own.seq) FILTER (own.seq > last.seq AND event NOT IN ('submit', 'destroy')) AS next_seq
  FROM own
  JOIN (SELECT utid, max(seq) AS seq FROM weight GROUP BY utid) AS last USING (utid)
  GROUP BY own.utid
)
SELECT utid, min(seq) AS first_seq, max(seq) AS last_seq, min(ts) AS ts, max(end_ts) AS end_ts
FROM own
JOIN bound USING (utid)
WHERE coalesce(seq < next_seq, true)
GROUP BY utid;

-- A run begins with the first call after the run before, or after loading. It `is_fed` if it reads what that run
-- computed, on the GPU or by way of the host. Its `size` is the geometric mean of its dispatches' workgroups.
-- It reaches 1 ns beyond its calls, so that none lies on a bound.
-- when: whole_run
CREATE TABLE found_run AS
WITH bounded AS (
  SELECT run.*, coalesce(lag(run.last_seq) OVER (PARTITION BY utid ORDER BY number), loading.last_seq, -1) AS after_seq,
    coalesce(lag(run.end_ts) OVER (PARTITION BY utid ORDER BY number), loading.end_ts) AS after_ts
  FROM whole_run AS run
  LEFT JOIN loading USING (utid)
),
call AS MATERIALIZED (
  SELECT line.utid, number, seq, ts, event, workgroups, _ids(reads) AS reads, _ids(writes) AS writes, id, dst
  FROM line
  ASOF JOIN bounded ON bounded.utid = line.utid AND after_seq < seq
  WHERE seq <= last_seq AND event IN ('create', 'shader', 'pipeline', 'bind', 'dispatch', 'pass', 'copy', 'write')
),
touch AS (
  SELECT utid, number, seq, unnest(reads) AS id, 'read' AS how FROM call WHERE event = 'pass'
  UNION ALL
  SELECT utid, number, seq, unnest(writes), 'computed' FROM call WHERE event = 'pass'
  UNION ALL
  SELECT utid, number, seq, coalesce(dst, id), 'filled' FROM call WHERE event IN ('copy', 'write')
),
fed AS (
  SELECT utid, number
  FROM touch
  WINDOW before AS (PARTITION BY utid, id ORDER BY seq)
  QUALIFY how = 'read' AND last_value(CASE how WHEN 'computed' THEN number WHEN 'filled' THEN -1 END IGNORE NULLS) OVER before
    = number - 1
  UNION
  SELECT upload.utid, upload.number
  FROM round_trip AS trip
  JOIN call AS upload ON upload.seq = trip.id
  JOIN call AS read ON read.seq = trip.read_id AND read.number = upload.number - 1
)
SELECT
  utid, number, min(seq) AS first_seq, last_seq, greatest(min(ts) - 1, after_ts + 1) AS ts, end_ts + 1 AS end_ts,
  (utid, number) IN (SELECT (utid, number) FROM fed) AS is_fed,
  exp(avg(ln(greatest(list_product(_ids(workgroups)), 1))) FILTER (event = 'dispatch')) AS size
FROM call
JOIN bounded USING (utid, number)
GROUP BY utid, number, last_seq, bounded.end_ts, after_ts;

-- A prefill feeds runs that are smaller by a fifth, and those decode. One fed run alone may only read weights that the
-- first has rearranged. A run that feeds the next lasts until that begins, unless the page rests for longer than it took.
-- when: whole_run
CREATE VIEW found_phase__runs AS
WITH compared AS (
  SELECT
    *, lead(is_fed) OVER in_order AND (is_fed OR lead(is_fed, 2) OVER in_order) AS feeds,
    lead(ts) OVER in_order AS next_ts, lead(first_seq) OVER in_order AS next_seq,
    feeds AND lead(is_fed, 2) OVER in_order AND size >= 1.25 * lead(size) OVER in_order AS is_larger
  FROM found_run
  WINDOW in_order AS (PARTITION BY utid ORDER BY number)
),
named AS (
  SELECT *, feeds AND next_ts - end_ts < end_ts - ts AS runs_on, CASE
    WHEN NOT coalesce(bool_or(is_larger) OVER (PARTITION BY utid), false) THEN 'run'
    WHEN is_larger OR feeds AND NOT is_fed THEN 'prefill'
    WHEN is_fed THEN 'decode'
    ELSE 'run'
  END AS stem
  FROM compared
)
SELECT
  _extra_id(first_seq, 2) AS id, utid, stem || ' ' || row_number() OVER (PARTITION BY stem ORDER BY ts) AS name, ts,
  CASE WHEN runs_on THEN next_ts ELSE end_ts END - ts AS dur, first_seq AS begin_seq,
  CASE WHEN runs_on THEN next_seq ELSE last_seq + 1 END AS end_seq, 'run' AS kind
FROM named
WHERE end_ts >= ts;

-- when: unmarked_model
CREATE VIEW found_phase__loading AS
SELECT
  _extra_id(first_seq, 2) AS id, utid, 'loading' AS name, ts, end_ts - ts AS dur, first_seq AS begin_seq,
  last_seq + 1 AS end_seq, 'session' AS kind
FROM loading
WHERE NOT EXISTS (SELECT 1 FROM own_phase WHERE kind = 'session');

CREATE VIEW found_phase AS
SELECT * FROM own_phase WHERE false;

-- when: whole_run
CREATE VIEW metadata__runs AS
SELECT 'tpext_runs_guessed' AS name, count(*) AS int_value FROM found_run;
