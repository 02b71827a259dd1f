-- question: Can this trace be trusted?
-- row: one result of a check, worst first; a subject with nothing to report has a row that says ok
-- column subject: file, links, timestamps, clocks, waits or overhead
-- column status: fault (results may be wrong), note (read them with this in mind) or ok
-- column count (count): how many events, where that applies
-- column dur (ns): how much time, where that applies
-- column detail (text): what was found
-- limit: a phase or a time range limits the checks of links and timestamps; the others cover the whole trace
WITH subjects(position, subject, all_is_well) AS (
  VALUES
    (1, 'file', 'nothing was lost or repaired in reading it'),
    (2, 'links', 'no launch lacks its work, and no work its launch'),
    (3, 'timestamps', 'no stage has a zero, missing or inflated time'),
    (4, 'clocks', 'no GPU time contradicts the host''s'),
    (5, 'waits', 'every recorded wait names its signal'),
    (6, 'overhead', 'the trace has no host events that launch work, so the profiler''s cost is not estimated')
)
SELECT
  subject, coalesce(status, CASE subject WHEN 'overhead' THEN 'note' ELSE 'ok' END) AS status, count::BIGINT AS count,
  TRY_CAST(dur AS BIGINT) AS dur,
  coalesce(detail, all_is_well) AS detail
FROM _check
RIGHT JOIN subjects USING (subject)
ORDER BY list_position(['fault', 'note'], _check.status) NULLS LAST, position, detail;
