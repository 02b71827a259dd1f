-- question: Which launches have no work in the trace, and which work has no launch?
-- row: the orphans of one kind, name and reason, most first
-- column kind: `launch without work` or `work without launch`
-- column name (name): the launch's operator or call, or the work's name
-- column count (count): how many
-- column dur (ns): their total length
-- column first_ts: when the first began
-- column last_ts: when the last began
-- column first_id: the slice of the first
-- column reason (text): the likely reason, from where they lie in the trace
SELECT
  CASE kind WHEN 'launch' THEN 'launch without work' ELSE 'work without launch' END AS kind,
  name, count(*) AS count, TRY_CAST(sum(greatest(dur, 0)) AS BIGINT) AS dur,
  min(ts) AS first_ts, max(ts) AS last_ts, first(id ORDER BY ts, id) AS first_id,
  CASE
    WHEN kind = 'launch' AND is_at_edge THEN 'the recording of GPU work ended first'
    WHEN kind = 'launch' THEN 'its work was lost or never recorded'
    WHEN is_at_edge THEN 'launched before the recording began'
    ELSE 'its launch was lost, ambiguous or never recorded'
  END AS reason
FROM _orphan
GROUP BY _orphan.kind, name, is_at_edge
ORDER BY count DESC, kind, name, reason;
