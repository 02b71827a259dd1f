-- question: Which chain of host work, launches, queue order and waits sets the length of a phase?
-- row: the links of one kind and name, longest total first; or, with `by=link`, each link in order of time
-- needs: stages
-- param by (name|kind|link) = 'name': how far to sum the links up
-- column kind: gpu or host for work; launch_delay, queue_gap, sync_delay, graph_gap, guessed_wait or wake_up for the
--   gap before a stage or before a wait's return, by what it last waited for; unexplained where the trace shows nothing
-- column name (name): the stage, or the host's innermost slice
-- column count (count): the number of links
-- column dur (ns): their time on the path; all rows sum to the phase
-- column share (share): of the phase
-- column ts: with `by=link`, when the link begins
-- column slice_id: with `by=link`, its slice
-- column note (text): on the first row, where the path is mostly on the host though the GPU was nearly always busy
-- minor: slice_id
-- limit: without a phase or time range, the path runs from the first launch to the end of the last stage
-- limit: a phase that never waits for the GPU has a path on the host alone; `until_done=true` follows its work
-- limit: waits that the trace does not record, like onnxruntime's for its outputs, show as host work
WITH whole AS (
  SELECT ts AS id, 0 AS lane, ts, end_ts FROM _path_end
),
busy AS (
  SELECT * FROM _any_gpu_busy
),
total AS (
  -- if $by = link
  SELECT kind, name, 1::BIGINT AS count, end_ts - link.ts AS dur, link.ts, link.slice_id
  FROM _path_link AS link
  LEFT JOIN slice ON slice.id = link.slice_id
  -- else
  SELECT
    kind, CASE WHEN $by = 'name' THEN name END AS name, count(*) AS count, sum(end_ts - link.ts)::BIGINT AS dur,
    NULL::BIGINT AS ts, NULL::BIGINT AS slice_id
  FROM _path_link AS link
  LEFT JOIN slice ON slice.id = link.slice_id
  GROUP BY 1, 2
  -- end
)
SELECT
  kind, name, count, dur, dur / whole_dur AS share, ts, slice_id,
  CASE WHEN row_number() OVER (ORDER BY ts, dur DESC, kind, name) = 1 AND busy_dur >= 0.8 * whole_dur
    AND sum(dur) FILTER (kind IN ('host', 'unexplained')) OVER () > 0.5 * whole_dur
  THEN format('the GPU was busy for {} of this time, and the host ran ahead of it; until_done=true follows the work',
    _share_text(busy_dur, whole_dur)) END AS note
FROM total
CROSS JOIN (SELECT sum(end_ts - ts) AS whole_dur FROM _path_end)
CROSS JOIN (SELECT sum(dur) AS busy_dur FROM _covered('whole', 'busy'))
ORDER BY ts, dur DESC, kind, name;
