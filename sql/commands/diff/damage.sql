-- What is wrong with a trace that is compared. With `is_loss`, part of what happened is missing from it.
SELECT detail || coalesce(' (' || _count_text(count::BIGINT) || ')', '') AS detail, subject IN ('file', 'links') AS is_loss
FROM _check
SEMI JOIN _health_subject USING (subject)
WHERE status = 'fault'
UNION ALL
SELECT DISTINCT description, false FROM _notable_stats WHERE name = 'tpext_recording_unfinished'
ORDER BY is_loss DESC, detail;
