-- question: Which chain of host work, launches, queue order and waits sets the length of a phase?
-- row: the links of one kind and name, longest total first; or, with `by=link`, each link in order of time
-- needs: stages
-- param by (name|kind|link) = 'name': how far to sum the links up
-- column kind: gpu or host for work; launch_delay, queue_gap, sync_delay, graph_gap or wake_up for the gap before a
--   stage or before a wait's return, by what it last waited for; unexplained where the trace shows nothing
-- column name (name): the stage, or the host's innermost slice
-- column count (count): the number of links
-- column dur (ns): their time on the path; all rows sum to the phase
-- column share (share): of the phase
-- column ts: with `by=link`, when the link begins
-- column slice_id: with `by=link`, its slice
-- column note (text): on the first row, where the path is mostly on the host though the GPU was nearly always busy
-- limit: without a phase or time range, the path runs from the first launch to the end of the last stage
-- limit: a phase that never waits for the GPU has a path on the host alone; `until_done=true` follows its work
-- limit: waits that the trace does not record, like onnxruntime's for its outputs, show as host work
WITH path_end AS (
  SELECT * FROM _path_end
),
-- A window holds the moment at its end, and not the one at its start.
moment AS (
  SELECT * FROM _moment_tree
),
span AS (
  SELECT ts AS id, ts + 1 AS ts, end_ts + 1 AS end_ts FROM path_end
),
in_window AS (
  SELECT moment.*, path_end.ts AS first_ts, path_end.position BETWEEN moment.position AND last_position AS is_on_path
  -- if $phase
  FROM _points_in('moment', 'span') AS moment
  JOIN path_end ON path_end.ts = span_id
  -- else
  FROM moment
  JOIN path_end ON moment.ts > path_end.ts
  -- end
),
-- A root reaches back without end.
on_path AS (
  SELECT
    greatest(CASE WHEN depth > 0 THEN from_ts END, first_ts) AS from_ts, greatest(ready_ts, first_ts) AS ready_ts, ts,
    lead_kind, gap_kind, slice_id, CASE WHEN depth > 0 OR lead_kind = 'host' THEN lead_id END AS lead_id
  FROM in_window
  WHERE is_on_path
  UNION ALL
  SELECT greatest(from_ts, ts), end_ts, end_ts, lead_kind, NULL, NULL, lead_id FROM path_end
),
on_host AS (
  SELECT lead_id AS utid, from_ts AS ts, ready_ts AS end_ts FROM on_path WHERE lead_kind = 'host' AND from_ts < ready_ts
),
link AS (
  -- A phase's own slice explains nothing.
  SELECT
    CASE WHEN slice_id IS NULL OR phase.id IS NOT NULL THEN 'unexplained' ELSE 'host' END AS kind,
    CASE WHEN phase.id IS NULL THEN slice_id END AS slice_id, activity.ts, end_ts
  FROM _activity_in('on_host') AS activity
  LEFT JOIN (SELECT id FROM phase) AS phase ON phase.id = slice_id
  UNION ALL
  SELECT CASE WHEN lead_id IS NULL THEN 'unexplained' ELSE 'gpu' END, lead_id, from_ts, ready_ts
  FROM on_path
  WHERE lead_kind = 'gpu' AND from_ts < ready_ts
  UNION ALL
  SELECT gap_kind, slice_id, ready_ts, ts FROM on_path WHERE ready_ts < ts
),
whole AS (
  SELECT ts AS id, 0 AS lane, ts, end_ts FROM path_end
),
busy AS (
  SELECT * FROM _any_gpu_busy
),
total AS (
  -- if $by = link
  SELECT kind, name, 1::BIGINT AS count, end_ts - link.ts AS dur, link.ts, link.slice_id
  FROM link
  LEFT JOIN slice ON slice.id = link.slice_id
  -- else
  SELECT
    kind, CASE WHEN $by = 'name' THEN name END AS name, count(*) AS count, sum(end_ts - link.ts)::BIGINT AS dur,
    NULL::BIGINT AS ts, NULL::BIGINT AS slice_id
  FROM link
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
CROSS JOIN (SELECT sum(end_ts - ts) AS whole_dur FROM path_end)
CROSS JOIN (SELECT sum(dur) AS busy_dur FROM _covered('whole', 'busy'))
ORDER BY ts, dur DESC, kind, name;
