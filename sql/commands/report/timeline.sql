-- question: What ran when, and which launch and signals belong to each piece of GPU work?
-- row: one slice of the timeline, with the edges that end at it
WITH edge AS (
  SELECT launch_id AS from_id, stage_id AS to_id, 'launch' AS kind, method, evidence, NULL::BIGINT AS stall_dur
  FROM correlation_edge
  UNION ALL
  SELECT signal_id, wait_id, primitive, method, evidence, stall_dur FROM sync_edge
),
incoming AS (
  SELECT
    to_id, list((from_id, kind, method, evidence, stall_dur) ORDER BY kind <> 'launch', stall_dur DESC,
      from_id)[:32] AS edges, count(*) AS edge_count
  FROM edge
  WHERE to_id IN (SELECT id FROM drawn_span)
  GROUP BY to_id
)
SELECT
  span.id, span.is_stage, span.row_id, span.depth, span.ts, span.dur, span.in_stretch,
  coalesce(stage.name, slice.name) AS name,
  coalesce(launch.op, latency.op) AS op, site.location,
  latency, latency_min, latency_max, host_call_dur, queued_dur, sync_wait_dur, residual_dur, blocker_id, edges,
  edge_count
FROM drawn_span AS span
JOIN slice ON slice.id = span.id
LEFT JOIN gpu_render_stage AS stage ON stage.id = span.id
LEFT JOIN host_launch AS launch ON launch.id = span.id
LEFT JOIN launch_latency AS latency ON latency.stage_id = span.id
LEFT JOIN call_site AS site ON site.id = span.id
LEFT JOIN incoming ON incoming.to_id = span.id
ORDER BY span.ts, span.depth, span.id;
