-- question: Can I trust that the host's and the GPU's times are on one clock?
-- row: one clock segment, in order of time
-- needs: stages
-- column domain (name): what shares one offset: a file, a device or a run
-- column status: exact (stated by the source, and causal), bounded, one_sided, unanchored or inconsistent
-- column method: how the offset was chosen
-- column stages (count): its stages
-- column offset_ns: what was added to their times; where their zero is unknown, its size means nothing
-- column lower_ns: the least offset that causality allows
-- column upper_ns: the greatest
-- column uncertainty (ns): how wide the range of each true latency is; empty if it has no end
-- column resolution_ns (ns): how coarse the source's times are
-- column negative_as_written (count): stages that start before their launch in the file
-- column negative (count): stages that still do
-- minor: resolution_ns, method, stages, negative_as_written
-- limit: a stated clock that agrees with causality is taken at its word; the bounds say how far off it could be unseen
SELECT
  clock.domain, clock.status, clock.method,
  count(*) AS stages,
  clock.offset_ns, clock.lower_ns, clock.upper_ns,
  CASE clock.status WHEN 'exact' THEN 0 WHEN 'bounded' THEN clock.upper_ns - clock.lower_ns END AS uncertainty,
  clock.resolution_ns,
  count(*) FILTER (stage.raw_ts < launch_ts) AS negative_as_written,
  count(*) FILTER (latency < 0) AS negative
FROM clock_alignment AS clock
JOIN _chosen_stage AS stage ON stage.clock_id = clock.id
LEFT JOIN launch_latency ON launch_latency.stage_id = stage.id
GROUP BY clock.id, clock.domain, clock.status, clock.method, clock.offset_ns, clock.lower_ns, clock.upper_ns,
  clock.resolution_ns
ORDER BY min(stage.ts), clock.id;
