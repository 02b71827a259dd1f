-- Models that run on WebGPU.

CREATE MACRO _is_dense_program(name) AS regexp_matches(name, '(?i)matmul|gemm|conv|attention|attn');

-- Each dispatch, if its pass is named by its pipelines or those have labels. Dispatches of one `class` have one pipeline,
-- and workgroups within a factor of 1.2.
-- when: gpu_pipeline
CREATE TABLE _dispatch AS
SELECT
  command.id, launch_id, pipeline.name, workgroups, stage_dur,
  hash(pipeline.name, shader_hash, round(4 * log2(greatest(list_product(_numbers(workgroups)), 1)))) AS class
FROM gpu_command AS command
JOIN gpu_pipeline AS pipeline ON pipeline.id = pipeline_id
JOIN launch_latency USING (launch_id)
WHERE command.kind = 'dispatch' AND op IS NULL AND stage_dur >= 0
QUALIFY bool_or(pipeline.name = pipeline.label OR contains(stage_name, pipeline.name)) OVER (PARTITION BY launch_id);

CREATE VIEW _dispatch AS
SELECT id, launch_id, kind AS name, workgroups, calls AS stage_dur, 0::UBIGINT AS class FROM gpu_command WHERE false;

-- WebGPU times a pass as a whole, so that time is shared among its dispatches. Passes hold them in different mixes, from
-- which the cost of each class is fitted by expectation maximisation. It starts from a product costing ten times as much
-- as another operator, and stays there as far as the mixes tell nothing.
-- when: _dispatch
CREATE TABLE _dispatch_share AS
WITH RECURSIVE mix AS (
  SELECT row_number() OVER () AS mix, classes, greatest(median(dur), 1) AS dur
  FROM (SELECT list(class ORDER BY class) AS classes, min(stage_dur) AS dur FROM _dispatch GROUP BY launch_id)
  GROUP BY classes
),
member AS MATERIALIZED (
  SELECT mix, class, dur, count(*) AS calls FROM (SELECT mix, unnest(classes) AS class, dur FROM mix) GROUP BY ALL
),
fit(round, class, cost) AS (
  SELECT 0, class, CASE WHEN _is_dense_program(min(name)) THEN 10 ELSE 1 END::DOUBLE FROM _dispatch GROUP BY class
  UNION ALL
  SELECT round + 1, class, cost * sum(calls * dur / predicted) / sum(calls)
  FROM (SELECT *, sum(calls * cost) OVER (PARTITION BY mix) AS predicted FROM member JOIN fit USING (class))
  WHERE round < 20
  GROUP BY round, class, cost
)
SELECT id, launch_id, name, workgroups, cost / sum(cost) OVER (PARTITION BY launch_id) AS share
FROM _dispatch
JOIN (SELECT class, cost FROM fit WHERE round = 20) USING (class);

CREATE VIEW _dispatch_share AS
SELECT id, launch_id, name, workgroups, 1::DOUBLE AS share FROM _dispatch;

-- What a WebGPU program's transfers between the host and the GPU consist of: a stage, a wait, calls, and the time before
-- an upload or after a read, in which a library is copying the data through its own memory. `is_trip` if the data only
-- went down to come up again. The page's own work may lie in that time too, so `share` is what copying can explain of it:
-- 1 ms, and 1 ns for each byte that the run moves.
-- when: gpu_pipeline
CREATE TABLE _transfer_part AS
WITH transfer AS (
  SELECT launch_id, stage_id, submit_id, direction = 'host_to_device' AS is_upload, stage.bytes
  FROM gpu_copy
  JOIN gpu_render_stage AS stage USING (id)
  JOIN correlation_edge ON stage_id = stage.id AND is_primary
  WHERE direction IN ('host_to_device', 'device_to_host')
  UNION ALL
  SELECT id, NULL, NULL, true, bytes FROM gpu_upload WHERE id IN (SELECT id FROM gpu_round_trip)
),
wait AS (
  SELECT launch_id, wait.id, is_midway
  FROM _held_wait AS wait
  JOIN transfer ON stage_id = signal_id AND NOT transfer.is_upload
),
-- The first read's submit carries the model's last passes, and so stays.
own_submit AS (
  SELECT submit_id FROM correlation_edge JOIN gpu_render_stage AS stage ON stage.id = stage_id GROUP BY submit_id
  HAVING bool_and(stage.kind <> 'compute')
),
gap AS MATERIALIZED (
  SELECT id, from_id, to_id, dur FROM _dependency WHERE kind = 'host'
),
part AS (
  SELECT launch_id, CASE WHEN stage_id IS NULL THEN 'call' ELSE 'stage' END AS what, coalesce(stage_id, launch_id) AS id,
    NULL AS dependency_id
  FROM transfer
  UNION ALL
  SELECT launch_id, CASE WHEN is_midway THEN 'wait' ELSE 'last wait' END, id, NULL FROM wait
  UNION ALL
  SELECT launch_id, 'call', NULL, gap.id FROM transfer JOIN gap ON from_id = launch_id
  UNION ALL
  SELECT launch_id, 'call', NULL, gap.id FROM transfer SEMI JOIN own_submit USING (submit_id) JOIN gap ON from_id = submit_id
  WHERE to_id IS NULL OR to_id NOT IN (SELECT launch_id FROM transfer WHERE is_upload)
  UNION ALL
  SELECT launch_id, 'copying', NULL, gap.id FROM transfer JOIN gap ON to_id = launch_id WHERE is_upload
  UNION ALL
  SELECT launch_id, 'copying', NULL, gap.id FROM wait JOIN gap ON from_id = wait.id
)
SELECT
  part.*, bytes, launch_id IN (SELECT unnest([id, read_id]) FROM gpu_round_trip) AS is_trip,
  least((1e6 + step_bytes) / nullif(gap.dur, 0), 1) AS share
FROM part
JOIN (
  SELECT launch_id, bytes, sum(bytes) OVER (PARTITION BY number) AS step_bytes
  FROM transfer
  JOIN _unsorted_slice AS call ON call.id = launch_id
  ASOF JOIN _iteration AS step ON step.ts <= call.ts
) USING (launch_id)
LEFT JOIN gap ON gap.id = dependency_id;

CREATE VIEW _transfer_part AS
SELECT
  id AS launch_id, '' AS what, id, id AS dependency_id, bytes, false AS is_trip, 1::DOUBLE AS share
FROM gpu_round_trip
WHERE false;

-- It has a row if the recording is of onnxruntime-web, whose submits and waits its user cannot rearrange.
CREATE VIEW _onnxruntime_web AS
SELECT str_value = 'shader-f16' AS has_f16 FROM metadata WHERE name = 'tpext_onnxruntime_web';

-- The passes that compute in 32 bits, in a model that could use 16 and mostly does not.
-- when: _onnxruntime_web
CREATE TABLE _wide_pass AS
WITH pass AS (
  SELECT stage_id AS id, stage_dur, bool_and(is_wide) AS is_wide, bool_or(is_dense) AS is_dense
  FROM gpu_command AS command
  JOIN (
    SELECT id, NOT regexp_matches(wgsl, '<f16>|[:=] ?f16\b') AS is_wide, _is_dense_program(name) AS is_dense FROM gpu_pipeline
  ) AS pipeline ON pipeline.id = pipeline_id
  JOIN launch_latency USING (launch_id)
  WHERE (SELECT bool_or(has_f16) FROM _onnxruntime_web)
  GROUP BY stage_id, stage_dur
)
SELECT id, is_dense
FROM pass
QUALIFY is_wide AND 2 * sum(CASE WHEN is_wide THEN stage_dur END) OVER () > sum(stage_dur) OVER ();

CREATE VIEW _wide_pass AS
SELECT id, false AS is_dense FROM gpu_round_trip WHERE false;

-- The waits in the middle of a model's runs, between the operator before and the one after.
-- when: _onnxruntime_web
CREATE TABLE _midway_read AS
WITH dispatch AS MATERIALIZED (
  SELECT call.ts, command.id, pipeline.name
  FROM gpu_command AS command
  JOIN _host_call AS call ON call.id = launch_id
  JOIN gpu_pipeline AS pipeline ON pipeline.id = pipeline_id
),
pass AS (
  SELECT ts, arg_min(name, id) AS first_name, arg_max(name, id) AS last_name FROM dispatch GROUP BY ts
)
SELECT wait.id, run.number, earlier.last_name AS before_name, later.first_name AS after_name, earlier.ts, later.ts AS end_ts
FROM _held_wait AS wait
ASOF JOIN _iteration AS run ON run.ts <= wait.ts
ASOF JOIN pass AS earlier ON earlier.ts <= wait.ts
ASOF JOIN pass AS later ON later.ts >= wait.end_ts
WHERE later.ts < run.end_ts AND NOT is_profilers AND EXISTS (SELECT 1 FROM _run_evidence)
  AND NOT EXISTS (SELECT 1 FROM _fallback_site);

CREATE VIEW _midway_read AS
SELECT id, id AS number, '' AS before_name, '' AS after_name, id AS ts, id AS end_ts FROM gpu_round_trip WHERE false;
