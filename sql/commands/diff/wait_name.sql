-- The name and the line of each wait: of a host call, or of the call that made a stage wait for another queue.
WITH via AS (
  SELECT wait_id AS id, arg_max(via_id, (is_binding, via_id)) AS via_id
  FROM sync_edge
  WHERE direction <> 'gpu_to_host' AND via_id IS NOT NULL
  GROUP BY wait_id
)
SELECT id, ts, concat_ws(' in ', name, caller) AS name, location
FROM _host_wait
JOIN _wait_caller USING (id)
LEFT JOIN call_site USING (id)
UNION ALL
SELECT via.id, call.ts, concat_ws(' in ', call.name, CASE WHEN around.id NOT IN (SELECT id FROM phase)
  THEN around.name END), location
FROM via
JOIN slice AS call ON call.id = via_id
LEFT JOIN slice AS around ON around.id = call.parent_id
LEFT JOIN call_site ON call_site.id = via_id;
