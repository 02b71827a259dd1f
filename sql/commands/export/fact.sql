-- What Perfetto has no field for: an argument for each column.
-- sql/sources/export/ reads them back, and schemas/formats/export.md lists them.
-- native: sort
WITH named AS (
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
    coalesce(stage.queue_id, submit.queue_id) AS queue, submit.seq, launch.api, coalesce(launch.op, latency.op) AS op
  FROM (SELECT id, number, is_stage FROM kept_slice SEMI JOIN named USING (id)) AS slice
  LEFT JOIN gpu_render_stage AS stage ON stage.id = slice.id
  LEFT JOIN host_launch AS launch ON launch.id = slice.id
  LEFT JOIN gpu_submit AS submit ON submit.id = slice.id
  LEFT JOIN kept_phase AS phase ON phase.id = slice.id
  LEFT JOIN (
    SELECT stage_id, op FROM launch_latency WHERE op IS NOT NULL AND stage_id IN (SELECT id FROM whole_stage)
  ) AS latency ON latency.stage_id = slice.id
  UNION ALL BY NAME
  SELECT
    own.number AS _number, 1 AS _part, own.kind, parent.number AS parent, own.begin_seq, own.end_seq,
    CASE WHEN NOT own.is_slice THEN own.number END AS id, CASE WHEN NOT own.is_slice THEN 'phase' END AS role,
    CASE WHEN NOT own.is_slice THEN own.slice_number END AS slice
  FROM kept_phase AS own
  LEFT JOIN kept_phase AS parent ON parent.id = own.parent_id
)
SELECT * FROM described;
