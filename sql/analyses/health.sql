-- question: Can this trace be trusted?
-- row: one result of a check, worst first; a subject with nothing to report has a row that says ok
-- column subject: file, links, timestamps, clocks, waits or overhead
-- column status: fault (results may be wrong), note (read them with this in mind) or ok
-- column count (count): how many events, where that applies
-- column dur (ns): how much time, where that applies
-- column detail (text): what was found
-- limit: a phase or a time range limits the checks of links and timestamps; the others cover the whole trace
SELECT
  subject, coalesce(status, CASE subject WHEN 'overhead' THEN 'note' ELSE 'ok' END) AS status, count::BIGINT AS count,
  TRY_CAST(dur AS BIGINT) AS dur,
  coalesce(detail, all_is_well) AS detail
FROM (SELECT * FROM _check UNION ALL BY NAME SELECT * FROM _note) AS found
RIGHT JOIN _health_subject USING (subject)
ORDER BY list_position(['fault', 'note'], found.status) NULLS LAST, position, detail;
