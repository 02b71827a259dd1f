-- The arguments that only stages have, in the form of `fact`. A stage from outside the window has no launch in the
-- file, and so no latency.
-- native: sort
SELECT
  slice.number AS _number, stage.kind, stage.event_id, stage.submission_id, stage.bytes,
  CASE WHEN slice.dur < 0 THEN 'true' END AS unfinished,
  stage.clock_id AS clock, clock.status AS clock_status, nullif(clock.offset_ns, 0) AS clock_offset_ns,
  latency AS latency_ns, latency_min AS latency_min_ns, latency_max AS latency_max_ns, host_call_dur AS host_call_ns,
  queued_dur AS queued_ns, sync_wait_dur AS sync_wait_ns, residual_dur AS residual_ns
FROM kept_slice AS slice
JOIN gpu_render_stage AS stage ON stage.id = slice.id
LEFT JOIN clock_alignment AS clock ON clock.id = stage.clock_id
LEFT JOIN (SELECT * FROM launch_latency WHERE stage_id IN (SELECT id FROM whole_stage)) AS timed ON stage_id = slice.id;
