-- What Perfetto has no field for: an argument for each column.
-- sql/sources/export/ reads them back, and docs/export.md lists them.
-- Several edges of one slice are lists with commas, one for each property, in the same order.
-- native: sort
WITH links AS (
  SELECT
    stage_id AS id,
    string_agg(launch.number, ',' ORDER BY launch.number) AS link_launch,
    string_agg(coalesce(submit.number::VARCHAR, ''), ',' ORDER BY launch.number) AS link_submit,
    string_agg(coalesce(method, ''), ',' ORDER BY launch.number) AS link_method,
    string_agg(coalesce(evidence, ''), ',' ORDER BY launch.number) AS link_evidence,
    min(launch.number) FILTER (is_primary) AS link_primary
  FROM kept_link
  JOIN kept_slice AS launch ON launch.id = launch_id
  LEFT JOIN kept_slice AS submit ON submit.id = submit_id
  GROUP BY stage_id
),
waits AS (
  SELECT
    wait_id AS id,
    string_agg(coalesce(signal.number::VARCHAR, ''), ',' ORDER BY place) AS wait_signal,
    string_agg(coalesce(via.number::VARCHAR, ''), ',' ORDER BY place) AS wait_via,
    string_agg(primitive, ',' ORDER BY place) AS wait_primitive,
    string_agg(direction, ',' ORDER BY place) AS wait_direction,
    string_agg(coalesce(method, ''), ',' ORDER BY place) AS wait_method,
    string_agg(coalesce(evidence, ''), ',' ORDER BY place) AS wait_evidence,
    max(stall_dur) FILTER (is_binding) AS stall_ns
  FROM kept_wait
  LEFT JOIN kept_slice AS signal ON signal.id = signal_id
  LEFT JOIN kept_slice AS via ON via.id = via_id
  GROUP BY wait_id
),
named AS (
  SELECT id FROM gpu_render_stage
  UNION ALL SELECT id FROM host_launch
  UNION ALL SELECT id FROM gpu_submit
  UNION ALL SELECT id FROM kept_phase
  UNION ALL SELECT unnest([wait_id, signal_id, via_id]) FROM kept_wait
  UNION ALL SELECT unnest([launch_id, pipeline_id]) FROM gpu_command
),
described AS (
  SELECT
    slice.number AS _number, 0 AS _part, slice.number AS id,
    nullif(concat_ws(',',
      CASE WHEN slice.is_stage THEN 'stage' END, CASE WHEN launch.id IS NOT NULL THEN 'launch' END,
      CASE WHEN submit.id IS NOT NULL THEN 'submit' END, CASE WHEN phase.is_slice THEN 'phase' END
    ), '') AS role,
    stage.kind, coalesce(stage.queue_id, submit.queue_id) AS queue, stage.event_id, stage.submission_id, stage.bytes,
    CASE WHEN slice.is_stage AND slice.dur < 0 THEN 'true' END AS unfinished,
    submit.seq, launch.api, coalesce(launch.op, latency.op) AS op,
    latency.latency AS latency_ns, latency_min AS latency_min_ns, latency_max AS latency_max_ns,
    host_call_dur AS host_call_ns, queued_dur AS queued_ns, sync_wait_dur AS sync_wait_ns, residual_dur AS residual_ns,
    stage.clock_id AS clock, clock.status AS clock_status, nullif(clock.offset_ns, 0) AS clock_offset_ns,
    links.* EXCLUDE (id), waits.* EXCLUDE (id)
  FROM (SELECT id, number, is_stage, dur FROM kept_slice SEMI JOIN named USING (id)) AS slice
  LEFT JOIN gpu_render_stage AS stage ON stage.id = slice.id
  LEFT JOIN host_launch AS launch ON launch.id = slice.id
  LEFT JOIN gpu_submit AS submit ON submit.id = slice.id
  LEFT JOIN kept_phase AS phase ON phase.id = slice.id
  LEFT JOIN links ON links.id = slice.id
  LEFT JOIN waits ON waits.id = slice.id
  LEFT JOIN launch_latency AS latency ON latency.stage_id = links.id
  LEFT JOIN clock_alignment AS clock ON clock.id = stage.clock_id
  UNION ALL BY NAME
  SELECT
    own.number AS _number, 1 AS _part, own.kind, parent.number AS parent, own.begin_seq, own.end_seq,
    CASE WHEN NOT own.is_slice THEN own.number END AS id, CASE WHEN NOT own.is_slice THEN 'phase' END AS role,
    CASE WHEN NOT own.is_slice THEN own.slice_number END AS slice
  FROM kept_phase AS own
  LEFT JOIN kept_phase AS parent ON parent.id = own.parent_id
)
SELECT * FROM described;
