-- A stage's latency, as in `fact`. A stage from outside the window has no launch in the file, and so no latency.
-- native: sort
SELECT
  number AS _number, latency AS latency_ns, latency_min AS latency_min_ns, latency_max AS latency_max_ns,
  host_call_dur AS host_call_ns, queued_dur AS queued_ns, sync_wait_dur AS sync_wait_ns, residual_dur AS residual_ns
FROM launch_latency
JOIN (SELECT id, number FROM kept_slice SEMI JOIN whole_stage USING (id)) AS stage ON stage.id = stage_id;
