-- question: Which framework operators, shapes or annotations cost GPU time, and how much host time beside it?
-- row: one operator, operator and shape, or annotation, most GPU time first
-- needs: stages, launches
-- param by (op|shape|annotation) = 'op': what to group by; `shape` reads `args`, which is slow to build
-- column name (name): the operator or annotation; for a WebGPU dispatch, its pipeline; for another launch outside
--   any operator, the call
-- column shape (name): with `by=shape`, the dimensions of its inputs, or a dispatch's workgroups
-- column calls (count): its calls that launched work
-- column stages (count): the stages that they launched
-- column gpu_dur (ns): the total time of those stages
-- column gpu_share (share): of all launched work
-- column host_dur (ns): the total time of the calls on the host, with all that they called
-- column gpu_per_host: `gpu_dur / host_dur`; below 1 the GPU does the work faster than the host issues it
-- column estimated_share (share): the part of `gpu_dur` that is estimated, from WebGPU passes with several dispatches
-- minor: estimated_share, gpu_per_host, stages
-- limit: work counts for its innermost operator, but for every annotation around it, on its thread or one that waits
--   for it
-- limit: only the 512 innermost slices around a launch count, and 16 where it lies over 2,048 deep
-- limit: PyTorch records shapes only with record_shapes=True
WITH launch AS (
  SELECT launch_id, op, slice.name, slice.dur, slice.arg_set_id, slice.parent_id, stages, gpu_dur
  FROM (SELECT launch_id, op, count(*) AS stages,
    sum(greatest(stage_dur, 0)) AS gpu_dur FROM _chosen_latency GROUP BY ALL)
  JOIN slice ON slice.id = launch_id
),
-- if $by = annotation
-- A launch on a thread that takes turns with another, as PyTorch's backward pass does, also belongs to what is open
-- there.
placed AS (
  SELECT launch_id, parent_id FROM launch
  UNION
  SELECT launch_id, slice_id
  FROM (
    SELECT launch_id, call.ts, other.utid
    FROM launch
    JOIN _host_call AS call ON call.id = launch_id
    JOIN _thread_lane AS own USING (utid)
    JOIN _thread_lane AS other ON other.lane = own.lane AND other.utid <> own.utid
  ) AS beside
  ASOF JOIN _host_activity AS activity ON activity.utid = beside.utid AND activity.ts <= beside.ts
),
enclosing AS (
  SELECT parent_id AS id FROM placed
),
owner AS (
  SELECT * FROM _stacks_of('enclosing')
  WHERE NOT _is_operator(role) AND coalesce(role NOT IN ('python', 'api_call'), true)
),
-- An annotation inside another of its name is not counted again.
call AS (
  SELECT
    name, dur, arg_set_id, sum(stages) AS stages, sum(gpu_dur) AS gpu_dur, NULL::VARCHAR AS workgroups, 0 AS estimated_dur
  FROM (
    SELECT frame_id, owner.name, owner.dur, owner.arg_set_id, stages, gpu_dur
    FROM launch
    JOIN placed USING (launch_id)
    JOIN owner ON owner.id = placed.parent_id
    QUALIFY row_number() OVER (PARTITION BY launch_id, owner.name ORDER BY depth, frame_id) = 1
  )
  GROUP BY frame_id, name, dur, arg_set_id
),
-- else
enclosing AS (
  SELECT parent_id AS id FROM launch WHERE op IS NOT NULL
),
owner AS (
  SELECT id, name, arg_max(frame_id, depth) AS frame_id FROM _stacks_of('enclosing') GROUP BY id, name
),
-- In onnxruntime the launch is itself the operator's call. A WebGPU pass may be encoded inside another, which has its
-- time.
call AS (
  SELECT
    owned.name, CASE WHEN slice.parent_id IN (SELECT launch_id FROM launch WHERE op IS NULL)
      THEN 0 ELSE slice.dur END AS dur,
    slice.arg_set_id, stages, gpu_dur, NULL::VARCHAR AS workgroups, 0 AS estimated_dur
  FROM (
    SELECT
      coalesce(op, launch.name) AS name, coalesce(frame_id, launch_id) AS id, sum(stages) AS stages,
      sum(gpu_dur) AS gpu_dur
    FROM launch
    ANTI JOIN _dispatch_share USING (launch_id)
    LEFT JOIN owner ON owner.id = launch.parent_id AND owner.name = launch.op
    GROUP BY ALL
  ) AS owned
  JOIN slice USING (id)
  UNION ALL
  SELECT
    dispatch.name, dur // count(*) OVER in_pass, NULL, 1, (share * gpu_dur)::HUGEINT,
    workgroups || ' workgroups', CASE WHEN share < 1 THEN share * gpu_dur ELSE 0 END
  FROM _dispatch_share AS dispatch
  JOIN launch USING (launch_id)
  WINDOW in_pass AS (PARTITION BY launch_id)
),
-- end
-- if $by = shape
input AS (
  SELECT arg_set_id, min(id) AS position, '[' || string_agg(int_value::VARCHAR, ',' ORDER BY id) || ']' AS dimensions
  FROM args
  WHERE _is_shape_key(key) AND int_value IS NOT NULL AND arg_set_id IN (SELECT arg_set_id FROM call)
  GROUP BY arg_set_id, regexp_replace(key, '\[\d+\]$', '')
),
shaped AS (
  SELECT call.*, coalesce(shape, workgroups) AS shape
  FROM call
  LEFT JOIN (SELECT arg_set_id,
    string_agg(dimensions, ' ' ORDER BY position) AS shape FROM input GROUP BY arg_set_id) USING (arg_set_id)
)
-- else
shaped AS (
  SELECT *, NULL::VARCHAR AS shape FROM call
)
-- end
SELECT
  name, shape, count(*) AS calls, sum(stages)::BIGINT AS stages, TRY_CAST(sum(gpu_dur) AS BIGINT) AS gpu_dur,
  sum(gpu_dur) / nullif((SELECT sum(gpu_dur) FROM launch), 0) AS gpu_share,
  TRY_CAST(sum(greatest(dur, 0)) AS BIGINT) AS host_dur,
  round(sum(gpu_dur) / nullif(sum(greatest(dur, 0)), 0), 2) AS gpu_per_host,
  CASE WHEN sum(estimated_dur) > 0 THEN least(sum(estimated_dur) / nullif(sum(gpu_dur), 0), 1) END AS estimated_share
FROM shaped
GROUP BY name, shape
ORDER BY gpu_dur DESC, name, shape;
