-- question: Is the trace too damaged to trust?
SELECT
  'unhealthy_trace' AS finding, true AS is_urgent,
  'The trace lost events or has faulty times, so the other findings may be wrong.' AS summary,
  string_agg(detail || coalesce(' (' || _count_text(count::BIGINT) || ')', ''), '; ' ORDER BY subject, detail) AS evidence,
  'health' AS next_query
FROM _check
SEMI JOIN _health_subject USING (subject)
WHERE status = 'fault'
HAVING count(*) > 0
