-- From fixes to edits of the graph's edges. `fixes` has (part, scenario, fix, target, scale); the parts of one scenario
-- are applied together. docs/replay.md says what each fix does.

CREATE MACRO _fixes() AS
['remove_syncs', 'remove_wait', 'graph', 'pinned_copies', 'faster_gpu', 'faster_host', 'batch_submits', 'late_rank'];

-- What each part changes: subjects, and for `faster_host` slices too, which have no `key`.
-- `span_ts` is the start of the named slices that hold a subject.
CREATE MACRO _changed_by(fixes) AS TABLE
WITH part AS MATERIALIZED (SELECT * FROM query_table(fixes)),
span AS MATERIALIZED (
  SELECT part.part, fix, span.*
  FROM part
  JOIN (SELECT DISTINCT name, role FROM _lane_slice) AS known ON _is_named(known.name, target)
    OR target = CASE WHEN known.role = 'compile' THEN '(compiles)' WHEN suffix(known.role, '_operator')
      THEN '(cpu operators)' END
  JOIN _lane_slice AS span ON span.name = known.name AND span.role IS NOT DISTINCT FROM known.role
),
holder AS (
  SELECT part, lane, ts, max(end_ts) OVER (PARTITION BY part, lane ORDER BY ts) AS end_ts
  FROM span
  WHERE fix <> 'faster_host' AND is_on_lane
),
named AS (
  SELECT DISTINCT part, names_id
  FROM part
  JOIN _subject_name AS known USING (fix)
  WHERE _is_named(name, target)
),
found AS (
  SELECT part, subject.*, NULL AS span_ts FROM named JOIN part USING (part) JOIN _subject AS subject USING (fix, names_id)
  UNION ALL
  SELECT subject.*, holder.ts
  FROM (SELECT part, _subject.* FROM part JOIN _subject USING (fix) WHERE part IN (SELECT part FROM holder)) AS subject
  ASOF JOIN holder ON holder.part = subject.part AND holder.lane = subject.lane AND holder.ts <= call_ts
  WHERE call_ts < holder.end_ts
),
changed AS (
  SELECT part, id, key, ts, end_ts, lane, call_ts, min(span_ts) AS span_ts, true AS is_on_lane, false AS is_compile
  FROM found
  GROUP BY ALL
  UNION ALL
  SELECT part, id, key, ts, end_ts, lane, call_ts, NULL, true, false
  FROM part
  JOIN _subject USING (fix)
  WHERE target IS NULL AND is_usual
  UNION ALL
  SELECT part, id, NULL, ts, end_ts, lane, ts, NULL, is_on_lane, role IS NOT DISTINCT FROM 'compile'
  FROM span
  WHERE fix = 'faster_host'
)
SELECT changed.*, fix, target, scale
FROM changed
JOIN part USING (part);

-- The host's time inside each of `spans` (part, lane, ts, end_ts, scale, is_on_lane, is_compile) is scaled. A compile
-- may also hold up a launch, and one beside the thread can explain only a pause.
CREATE MACRO _span_edits(spans) AS TABLE
WITH reach AS (
  SELECT hash(part, spanned.lane, kind) AS lane, part, spanned.lane AS own_lane, kind, ts, end_ts, scale
  FROM (
    SELECT *, unnest(['pause', CASE WHEN is_on_lane THEN 'host' END, CASE WHEN is_compile THEN 'launch' END]) AS kind
    FROM query_table(spans)
  ) AS spanned
  WHERE kind IS NOT NULL
),
piece AS MATERIALIZED (SELECT * FROM _union_of('reach')),
reached AS MATERIALIZED (
  SELECT {'part': part, 'edge': edge.id, 'scale': scale, 'dur': end_ts - ts} AS id, used.lane, ts, end_ts
  FROM (SELECT DISTINCT lane, part, own_lane, kind, scale FROM reach) AS used
  JOIN (
    SELECT id, lane, ts, end_ts, CASE WHEN is_pause THEN 'pause' ELSE 'host' END AS kind FROM _host_edge
    UNION ALL
    SELECT id, point.lane, from_ts, to_ts, 'launch'
    FROM _edge
    JOIN _placed_point AS point ON point.node = from_node
    WHERE kind = 'launch' AND to_ts > from_ts
  ) AS edge ON edge.lane = own_lane AND edge.kind = used.kind
)
SELECT id.part AS part, id.edge AS edge, 1 + (id.scale - 1) * dur / id.dur AS scale
FROM _covered('reached', 'piece')
WHERE dur > 0;

-- The calls of `calls` (part, id, is_staged) no longer wait for the GPU, and their iteration's end does instead.
CREATE MACRO _release_edits(calls) AS TABLE
SELECT
  part, edge.id AS edge, CASE WHEN kind = 'wait' THEN is_staged::INTEGER END AS scale,
  CASE WHEN kind = 'wait' AND is_staged THEN _assumed('copy_call_ns') END AS most
FROM query_table(calls) AS call
JOIN _edge AS edge ON to_node = _end_node(call.id)
UNION ALL
SELECT part, edge.id, 1, NULL FROM query_table(calls) AS call JOIN _edge AS edge ON via_id = call.id
  AND kind = 'deferred';

-- A run of launches becomes one launch. With no target a pause is not captured, and ends a run.
CREATE MACRO _graph_edits(launches) AS TABLE
WITH launch AS MATERIALIZED (SELECT * FROM query_table(launches)),
led AS (
  SELECT
    launch.part, launch.ts, launch.id, edge.id AS edge, coalesce(stages, 0) AS stages,
    CASE WHEN launch.target IS NULL THEN NOT is_pause ELSE coalesce(edge.ts >= launch.span_ts, false) END AS is_inside,
    earlier.id IS NOT NULL AND (is_inside OR NOT is_pause) AS goes_on
  FROM launch
  JOIN _host_edge AS edge ON to_node = launch.key
  LEFT JOIN launch AS earlier ON earlier.part = launch.part AND earlier.id = _slice_of(from_node)
  LEFT JOIN (SELECT launch_id AS id, count(*) AS stages FROM _work GROUP BY launch_id) AS work ON work.id = launch.id
),
grouped AS (
  SELECT *, count(CASE WHEN NOT goes_on
    THEN 1 END) OVER (PARTITION BY part ORDER BY ts, id ROWS UNBOUNDED PRECEDING) AS graph
  FROM led
)
SELECT
  part, edge, (NOT is_inside AND NOT goes_on)::INTEGER AS scale, NULL::BIGINT AS most,
  CASE WHEN NOT goes_on THEN _assumed('graph_launch_ns') END AS added,
  CASE WHEN NOT goes_on THEN _assumed('graph_launch_ns_per_stage') * sum(stages) OVER (PARTITION BY part,
    graph) END AS traced
FROM grouped
UNION ALL
SELECT part, edge.id, 1, _assumed('graph_gap_ns'), NULL, NULL
FROM launch
JOIN _work AS work ON work.launch_id = launch.id
JOIN _edge AS edge ON to_node = _start_node(work.id) AND kind IN ('launch', 'queue', 'signal');

-- `changes` are those of `_changed_by` that lie in `windows`. Rows with an `edge` are edits, in the form that
-- `replay` takes; `traced` is added only under a profiler. The other rows list what each part changes.
CREATE MACRO _edits_of(fixes, changes, windows, arrivals) AS TABLE
WITH change AS MATERIALIZED (SELECT * FROM query_table(changes)),
removed AS MATERIALIZED (
  SELECT part, wait.*
  FROM (SELECT DISTINCT part, key FROM change WHERE fix = 'remove_syncs')
  JOIN _held_wait AS wait ON span_id = key
),
pinned AS MATERIALIZED (
  SELECT change.*, launch_id FROM change JOIN _work USING (id) WHERE fix = 'pinned_copies'
),
-- A copy that is not asked to be asynchronous is followed by a wait for its stream.
released AS (
  SELECT part, id, false AS is_staged FROM removed
  UNION ALL
  SELECT DISTINCT part, launch_id, true FROM pinned
  UNION ALL
  SELECT part, wait.id, false
  FROM pinned
  JOIN _held_wait AS wait ON wait.signal_id = pinned.id AND primitive = 'stream_sync'
  JOIN _point AS point ON point.node = _start_node(wait.id) AND _slice_of(earlier_node) = launch_id
),
scaled_span AS (
  SELECT part, lane, ts, end_ts, scale, is_on_lane, is_compile FROM change WHERE fix = 'faster_host' AND key IS NULL
  UNION ALL
  SELECT part, lane, span_ts, span_end_ts, 0, true, false FROM removed WHERE span_ts IS NOT NULL
  UNION ALL
  SELECT part, lane, ts, end_ts, 0, true, false FROM change WHERE fix = 'batch_submits'
),
captured AS (
  SELECT * FROM change WHERE fix = 'graph'
),
awaited AS MATERIALIZED (
  SELECT part, work.id, work.ts, work.ts + gain AS end_ts, coalesce(launch_ts, work.ts) AS call_ts, dur - gain AS dur
  FROM query_table(arrivals) AS arrival
  JOIN query_table(fixes) AS part ON fix = 'late_rank'
    AND coalesce(_is_named(last_rank, target) OR last_rank = 'rank ' || target, is_worst)
  JOIN _work AS work ON work.id = stage
  ASOF JOIN query_table(windows) AS limits ON limits.ts <= coalesce(launch_ts, work.ts)
  WHERE gain > 0 AND call_ts < limits.end_ts
),
-- What happens to the edges into a stage's start, and to its length.
retimed(part, id, kinds, scale, most) AS (
  SELECT part, id, ['run'], scale, NULL FROM change WHERE fix = 'faster_gpu'
  UNION ALL
  SELECT part, id, ['run'], 1, dur FROM awaited
  UNION ALL
  SELECT DISTINCT part, work.id, ['run', 'launch', 'queue'], 1, 0
  FROM removed
  JOIN _named_work AS work ON work.id = signal_id
  WHERE is_small_read
  UNION ALL
  SELECT part, id, ['run'], 1, _assumed('copy_start_ns') + key / bytes_per_ns FROM pinned CROSS JOIN _pinned_speed
  UNION ALL
  SELECT part, id, ['launch', 'queue'], 1, _assumed('launch_ns') FROM pinned
  UNION ALL
  SELECT part, work.id, unnest([['launch'], ['batch']]), unnest([NULL, 1]), NULL
  FROM change
  JOIN _handed_work AS work ON work.call_id = change.id
  WHERE fix = 'batch_submits'
  UNION ALL
  SELECT DISTINCT part, work.id, ['queue'], 1, (SELECT dur FROM _gap_in_submit)
  FROM change
  JOIN _edge AS edge ON edge.via_id = change.id AND kind = 'batch'
  JOIN _handed_work AS work ON work.free_id = _slice_of(to_node)
  WHERE fix = 'batch_submits'
),
edit AS (
  SELECT * FROM _span_edits('scaled_span')
  UNION ALL BY NAME
  SELECT * FROM _release_edits('released')
  UNION ALL BY NAME
  SELECT * FROM _graph_edits('captured')
  UNION ALL BY NAME
  SELECT part, key AS edge, CASE fix WHEN 'faster_host' THEN scale END AS scale
  FROM change
  WHERE fix IN ('remove_wait', 'faster_host') AND key IS NOT NULL
  UNION ALL BY NAME
  SELECT part, edge.id AS edge, scale, most
  FROM (SELECT *, unnest(kinds) AS kind FROM retimed) AS retimed
  JOIN _edge AS edge ON _slice_of(to_node) = retimed.id AND edge.kind = retimed.kind
)
SELECT
  part::BIGINT AS part, edge::BIGINT AS edge, scale::DOUBLE AS scale, most::BIGINT AS most, added::BIGINT AS added,
  traced::BIGINT AS traced
FROM edit
UNION ALL BY NAME
SELECT part::BIGINT AS part, id, ts, end_ts, call_ts FROM change
UNION ALL BY NAME
SELECT part::BIGINT AS part, id, ts, end_ts, call_ts FROM awaited;

-- The gap between two stages of one submit.
CREATE TABLE _gap_in_submit AS
SELECT coalesce(quantile_disc(work.ts - work.free_ts, 0.5), _assumed('queue_ns')) AS dur
FROM _handed_work AS work
JOIN _handed_work AS ahead ON ahead.id = work.free_id AND ahead.call_id = work.call_id
WHERE work.is_submitted AND work.free_ts <= work.ts;
