-- A waiter's edges, in the way of `link_fact`.
-- native: sort
WITH edge AS (
  SELECT
    waiter.number AS _number, place, CASE WHEN is_binding THEN stall_dur END AS stall_ns,
    coalesce(signal.number::VARCHAR, '') AS wait_signal, coalesce(via.number::VARCHAR, '') AS wait_via,
    primitive AS wait_primitive, direction AS wait_direction, coalesce(method, '') AS wait_method,
    coalesce(evidence, '') AS wait_evidence
  FROM kept_wait
  JOIN kept_slice AS waiter ON waiter.id = wait_id
  LEFT JOIN kept_slice AS signal ON signal.id = signal_id
  LEFT JOIN kept_slice AS via ON via.id = via_id
),
several AS (
  SELECT _number FROM edge GROUP BY _number HAVING count(*) > 1
)
SELECT * EXCLUDE (place) FROM edge ANTI JOIN several USING (_number)
UNION ALL
SELECT _number, max(stall_ns), string_agg(COLUMNS('^wait_'), ',' ORDER BY place)
FROM edge
SEMI JOIN several USING (_number)
GROUP BY _number;
