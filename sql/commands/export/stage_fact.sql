-- The arguments that only stages have, in the form of `fact`.
-- native: sort
SELECT
  slice.number AS _number, stage.kind, stage.event_id, stage.submission_id, stage.bytes,
  CASE WHEN slice.dur < 0 THEN 'true' END AS unfinished,
  stage.clock_id AS clock, clock.status AS clock_status, nullif(clock.offset_ns, 0) AS clock_offset_ns
FROM kept_slice AS slice
JOIN gpu_render_stage AS stage ON stage.id = slice.id
LEFT JOIN clock_alignment AS clock ON clock.id = stage.clock_id;
