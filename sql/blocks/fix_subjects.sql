-- What the fixes of `what_if` can change, and the names by which a target finds it.

-- The slices that a target may name: those of the threads that drive the GPU, and compiles wherever they are.
CREATE TABLE _lane_slice AS
SELECT
  slice.id, slice.name, role, ts, ts + dur AS end_ts, depth, own.lane IS NOT NULL AS is_on_lane,
  coalesce(own.lane, (SELECT lane FROM _thread_lane JOIN _main_thread USING (utid))) AS lane
FROM slice
LEFT JOIN slice_role USING (id)
LEFT JOIN thread_track ON thread_track.id = slice.track_id
LEFT JOIN _thread_lane AS own USING (utid)
WHERE dur > 0 AND (is_on_lane OR role = 'compile');

-- The host's time between two points. A pause is one of 1 ms or more, or of 0.2 ms and ten times the median. What is
-- left of a frame after its last call is rest, unless it outlasts a refresh. Off the main thread, a pause in no slice
-- is probably a worker with nothing to do.
CREATE TABLE _host_edge AS
SELECT
  edge.id, lane, from_node, to_node, from_ts AS ts, to_ts AS end_ts,
  lane = (SELECT lane FROM _thread_lane JOIN _main_thread USING (utid)) AS is_main,
  paced.node IS NOT NULL AND to_ts - from_ts < coalesce(refresh.dur, 16666667) AS is_rest,
  NOT is_rest AND to_ts - from_ts >= least(1e6, greatest(2e5, 10 * median(to_ts - from_ts) OVER ())) AS is_pause
FROM _edge AS edge
LEFT JOIN (SELECT _closing_node(number) AS node FROM _iteration WHERE is_paced) AS paced ON paced.node = to_node
CROSS JOIN _refresh AS refresh
WHERE kind = 'host';

-- The pauses that are the program's own. A busy machine also stops a thread, but anywhere, so such a pause comes at one
-- place in most steps, or mostly between the same two calls. It does not lie in a call to the API. And the GPU must
-- have run dry by its end, however late its clock may be.
CREATE TABLE _own_pause AS
WITH gap AS (
  SELECT edge.*, hash(before.name, after.name) AS calls,
    row_number() OVER (PARTITION BY edge.lane, iteration ORDER BY position) AS place
  FROM _host_edge AS edge
  JOIN _placed_point AS point ON point.node = to_node
  LEFT JOIN _host_call AS before ON before.id = _slice_of(from_node)
  LEFT JOIN _host_call AS after ON after.id = _slice_of(to_node)
),
recurring AS (
  SELECT * FROM gap
  QUALIFY is_pause AND greatest(
    avg(is_pause::INTEGER) OVER (PARTITION BY lane, place), avg(is_pause::INTEGER) OVER (PARTITION BY lane, calls)
  ) >= 0.5
),
done AS (
  SELECT call_ts, max(max(end_ts + upper_ns - offset_ns)) OVER (ORDER BY call_ts) AS end_ts
  FROM _handed_work AS work
  JOIN gpu_render_stage AS stage USING (id)
  JOIN clock_alignment AS clock ON clock.id = clock_id AND status = 'bounded'
  GROUP BY call_ts
)
SELECT recurring.id
FROM recurring
ASOF LEFT JOIN done ON done.call_ts <= recurring.ts
LEFT JOIN _host_call AS call ON call.id = _slice_of(from_node)
WHERE coalesce(done.end_ts < recurring.end_ts, true)
  AND coalesce(call.end_ts - recurring.ts < (recurring.end_ts - recurring.ts) / 2, true);

-- Each pause, with a slice that fills half of it and consists mostly of pauses: an annotation first, else the
-- outermost.
CREATE TABLE _pause AS
WITH pause AS MATERIALIZED (SELECT * FROM _host_edge WHERE is_pause),
piece AS (
  SELECT * FROM _union_of('pause')
),
long AS MATERIALIZED (
  SELECT * FROM _lane_slice WHERE end_ts - ts >= 1e5
    AND id NOT IN (SELECT id FROM phase WHERE kind <> 'mark' UNION ALL SELECT id FROM _host_call)
),
idle AS MATERIALIZED (
  SELECT long.* FROM long JOIN _covered('long', 'piece') USING (id) WHERE dur >= 0.7 * (end_ts - ts)
),
middle AS (
  SELECT id, ts + (end_ts - ts) // 2 AS ts FROM pause
),
filled AS (
  SELECT pause.id, arg_min({'name': name, 'role': role},
    (role IS DISTINCT FROM 'compile', role IS DISTINCT FROM 'annotation', idle.ts - idle.end_ts, depth, idle.id))
      AS span
  FROM _points_in('middle', 'idle') AS middle
  JOIN pause USING (id)
  JOIN idle ON idle.id = span_id AND idle.lane = pause.lane
  WHERE _overlap(idle.ts, idle.end_ts, pause.ts, pause.end_ts) >= 0.5 * (pause.end_ts - pause.ts)
  GROUP BY pause.id
)
SELECT pause.*, span.name AS span_name, span.role AS span_role FROM pause LEFT JOIN filled USING (id);

-- Each launch's work. `_work_names` has its names.
CREATE TABLE _named_work AS
SELECT
  work.id, work.ts, work.end_ts, work.launch_id, own.lane, coalesce(work.launch_ts, work.ts) AS call_ts, stage_key,
  launch_key, stage.bytes, direction, host_memory,
  direction = 'device_to_host' AND coalesce(bytes <= _assumed('small_copy_bytes'), true) AS is_small_read
FROM _work AS work
JOIN (SELECT id, bytes, hash(name, kind) AS stage_key FROM gpu_render_stage) AS stage USING (id)
LEFT JOIN gpu_copy USING (id)
LEFT JOIN (SELECT id, utid, hash(name, op, location) AS launch_key FROM host_launch) AS launch
  ON launch.id = work.launch_id
LEFT JOIN _thread_lane AS own USING (utid);

CREATE TABLE _launch_names AS
SELECT hash(name, op, location) AS launch_key, * FROM (SELECT DISTINCT name, op, location FROM host_launch);

CREATE TABLE _work_names AS
SELECT stage_key, launch_key, class, [kernel.name, family, class, op, launch.name, location] AS names
FROM (SELECT DISTINCT stage_key, launch_key FROM _named_work)
JOIN _kernel_name AS kernel ON hash(kernel.name, kernel.kind) = stage_key
LEFT JOIN _launch_names AS launch USING (launch_key);

-- The waits that held a thread, but for calls that are mostly slow by themselves, as a free may be. One in an operator
-- that launches only small read-backs stands for that whole operator, from `span_ts` to `span_end_ts`. Any other
-- closing wait is how its step ends, and stays.
CREATE TABLE _held_wait AS
WITH wait AS (
  SELECT call.*, lane, caller, caller_id, signal_id, primitive, role IS NOT DISTINCT FROM 'profiler' AS is_profilers
  FROM _host_call AS call
  JOIN _thread_lane USING (utid)
  JOIN _wait_caller USING (id)
  JOIN (SELECT id, signal_id, primitive, stall_dur FROM _host_wait) AS last_signal USING (id)
  LEFT JOIN slice_role USING (id)
  JOIN (SELECT _slice_of(node) AS id, max(own_dur) AS own_dur FROM _held_point GROUP BY node) AS held USING (id)
  WHERE own_dur <= 10 * _prompt_ns() OR primitive IN ('map', 'work_done') OR own_dur <= stall_dur
),
reader AS (
  SELECT span.id, span.ts, span.end_ts
  FROM (SELECT * FROM _lane_slice WHERE _is_operator(role) AND id IN (SELECT caller_id FROM wait)) AS span
  ASOF LEFT JOIN (SELECT lane, call_ts FROM _named_work WHERE is_small_read IS NOT true) AS other
    ON other.lane = span.lane AND other.call_ts >= span.ts
  WHERE coalesce(other.call_ts >= span.end_ts, true)
)
SELECT
  wait.*, coalesce(reader.id, wait.id) AS span_id, reader.ts AS span_ts, reader.end_ts AS span_end_ts,
  reader.id IS NOT NULL OR is_closing IS NOT true AS is_removable
FROM wait
LEFT JOIN reader ON reader.id = caller_id
LEFT JOIN (SELECT id, is_closing FROM _step_wait) AS in_step ON in_step.id = wait.id;

-- Waits between queues. One is probably needed if data moves along it: from an upload, to a download, or to or from a
-- collective or a copy within the GPU. The API's own order, as of a graph's branches, cannot be removed at all.
CREATE TABLE _queue_wait AS
WITH edge AS MATERIALIZED (SELECT id, from_node, to_node, via_id FROM _edge WHERE kind = 'signal'),
work AS MATERIALIZED (
  SELECT work.*, class, names
  FROM _named_work AS work
  JOIN _work_names AS known ON known.stage_key = work.stage_key AND known.launch_key IS NOT DISTINCT FROM work.launch_key
  WHERE id IN (SELECT unnest([_slice_of(from_node), _slice_of(to_node)]) FROM edge)
)
SELECT
  edge.id AS edge_id, coalesce(edge.via_id, waiter.id) AS id, waiter.id AS waiter_id, signal.id AS signal_id,
  coalesce(via.ts, waiter.call_ts) AS call_ts, waiter.lane, list_prepend(via.name, waiter.names) AS names,
  waiter.ts - coalesce(stall_dur, 0) AS ts, waiter.ts AS end_ts,
  (signal.direction IS NULL OR signal.direction = 'device_to_host') AND signal.class NOT IN ('collective', 'fill')
    AND (waiter.direction IS NULL OR waiter.direction = 'host_to_device') AND waiter.class <> 'collective'
    AND evidence <> 'guessed' AND method <> 'graph' AS may_be_needless
FROM edge
JOIN work AS waiter ON waiter.id = _slice_of(to_node)
JOIN work AS signal ON signal.id = _slice_of(from_node)
JOIN (SELECT wait_id, signal_id, max(stall_dur) AS stall_dur, min(evidence) AS evidence, min(method) AS method
  FROM sync_edge GROUP BY ALL) AS sync ON sync.wait_id = waiter.id AND sync.signal_id = signal.id
LEFT JOIN slice AS via ON via.id = edge.via_id;

-- Each submit, with the short stretches before and after it, in which an encoder is finished and the next one made.
CREATE VIEW _submit_span AS
SELECT
  *, CASE WHEN ts - lag(end_ts) OVER on_thread BETWEEN 0 AND 50000
    THEN lag(end_ts) OVER on_thread ELSE ts END AS span_ts,
  CASE WHEN lead(ts) OVER on_thread - end_ts BETWEEN 0 AND 50000
    THEN lead(ts) OVER on_thread ELSE end_ts END AS span_end_ts
FROM _host_call
WINDOW on_thread AS (PARTITION BY utid ORDER BY ts, id)
QUALIFY is_submit;

-- Those that could join a later one. A submit that took far longer than the others was busy with more than submitting,
-- and keeps that time.
-- when: gpu_submit
CREATE VIEW _batched_submit AS
SELECT
  id, span_ts, least(span_end_ts, span_ts + 4 * quantile_disc(span_end_ts - span_ts, 0.5) OVER ()) AS span_end_ts, lane,
  ts, [name, location] AS names
FROM _submit_span
JOIN _thread_lane USING (utid)
LEFT JOIN call_site USING (id)
WHERE id IN (SELECT via_id FROM _edge WHERE kind = 'batch');

CREATE VIEW _batched_submit AS
SELECT 0 AS id, 0 AS span_ts, 0 AS span_end_ts, 0 AS lane, 0 AS ts, [''] AS names WHERE false;

-- A graph needs an API that has them, and is not offered to a program that uses one already. One launch of many
-- stages is a graph's.
CREATE TABLE _graph_support AS
SELECT
  coalesce(bool_or(api IN ('cuda', 'hip', 'onnxruntime')), false) AS has_graphs,
  coalesce(bool_or(contains(name, 'GraphLaunch')), false)
    OR EXISTS (SELECT 1 FROM _work GROUP BY launch_id HAVING count(launch_id) >= 16) AS runs_graph
FROM host_launch;

-- Subjects with the same names share a `names_id`. Those of which there can be very many leave out the list.
-- `id` is the slice that a finding points to, and `key` what the edit needs. A target finds a subject by one of its
-- `names`, or by a slice that holds `call_ts` on its lane. With no target, those with `is_usual` are changed.
CREATE TABLE _subject AS
WITH subject(fix, id, key, ts, end_ts, lane, call_ts, names, names_id, is_usual) AS (
  SELECT 'remove_syncs', id, span_id, ts, end_ts, lane, ts, [name, caller, location], NULL, NOT is_profilers
  FROM _held_wait
  LEFT JOIN call_site USING (id)
  WHERE is_removable
  UNION ALL
  SELECT 'remove_wait', id, edge_id, ts, end_ts, lane, call_ts, names, NULL, may_be_needless FROM _queue_wait
  UNION ALL
  SELECT 'graph', id, _start_node(id), ts, ts + greatest(dur, 0), lane, ts, NULL, hash(name, op, location), true
  FROM host_launch
  JOIN _thread_lane USING (utid)
  WHERE (SELECT has_graphs AND NOT runs_graph FROM _graph_support)
  UNION ALL
  SELECT 'pinned_copies', id, bytes, ts, end_ts, lane, call_ts, NULL, hash(stage_key, launch_key),
    is_small_read IS NOT true
  FROM _named_work
  WHERE host_memory = 'pageable'
  UNION ALL
  SELECT 'faster_gpu', id, NULL, ts, end_ts, lane, call_ts, NULL, hash(stage_key, launch_key), true FROM _named_work
  UNION ALL
  SELECT
    'faster_host', coalesce(_slice_of(to_node), _slice_of(from_node)), id, ts, end_ts, lane, ts,
    NULL, hash(CASE WHEN NOT is_pause THEN '(launches)' WHEN is_main AND id IN (FROM _own_pause) THEN '(pauses)' END), true
  FROM _host_edge
  WHERE NOT is_rest
  UNION ALL
  SELECT 'batch_submits', id, NULL, span_ts, span_end_ts, lane, ts, names, NULL, true FROM _batched_submit
)
SELECT * REPLACE (coalesce(names_id, hash(names)) AS names_id) FROM subject;

CREATE TABLE _subject_name AS
WITH shared(names_id, names) AS (
  SELECT hash(stage_key, launch_key), names FROM _work_names
  UNION ALL
  SELECT launch_key, [name, op, location] FROM _launch_names
  UNION ALL
  SELECT hash(name), [name] FROM (SELECT unnest(['(launches)', '(pauses)']) AS name)
)
SELECT fix, names_id, is_usual, unnest(coalesce(own.names, shared.names, [NULL])) AS name
FROM (SELECT fix, names_id, bool_or(is_usual) AS is_usual, any_value(names) AS names FROM _subject GROUP BY ALL) AS own
LEFT JOIN shared USING (names_id);

-- The speed of pinned copies in each direction: that of the trace's own large ones, else an assumed one.
CREATE TABLE _pinned_speed AS
WITH seen AS (
  SELECT quantile_disc(bytes / dur, 0.5) AS bytes_per_ns
  FROM gpu_render_stage
  JOIN gpu_copy USING (id)
  WHERE host_memory = 'pinned' AND bytes >= 1e6 AND dur > 0
)
SELECT bytes_per_ns IS NOT NULL AS is_seen, coalesce(bytes_per_ns, (SELECT min(CASE
  WHEN regexp_matches(name, '\b(G?H[12]00|G?B[123]00|H800|H20|MI3\d\d\w?|RTX 50\d0)\b') THEN 50
  WHEN regexp_matches(name, '\b([VP]100|T4|K80|GTX|RTX 20\d0)\b') THEN 12
END) FROM gpu), _assumed('pinned_bytes_per_ns')) AS bytes_per_ns
FROM seen;

-- The host's recorded events that begin in each of its edges. A profiler's cost is taken off for each. A Python
-- frame costs a fifth of an operator or a call.
CREATE TABLE _edge_events AS
WITH counted AS (
  SELECT lane, ts, sum(sum(CASE role WHEN 'python' THEN 0.2 ELSE 1 END)) OVER (PARTITION BY lane ORDER BY ts) AS events
  FROM _lane_slice
  GROUP BY lane, ts
)
SELECT id AS edge, sum(sign * events)::BIGINT AS events
FROM (SELECT id, lane, unnest([from_ts, to_ts]) AS ts, unnest([-1, 1]) AS sign FROM _edge
  WHERE kind IN ('host', 'wait')) AS bound
ASOF JOIN counted ON counted.lane = bound.lane AND counted.ts < bound.ts
GROUP BY id;

-- On the machines that were measured, PyTorch's profiler adds about half of a launch call's length to each event. No
-- figure is known for other profilers.
CREATE VIEW _estimated_cost AS
SELECT CASE WHEN bool_or(prefix(op, 'aten::')) THEN least(quantile_disc(dur, 0.5) // 2, 4000) ELSE 0 END AS cost
FROM host_launch
WHERE dur > 0;
