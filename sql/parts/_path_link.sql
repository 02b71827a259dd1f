-- question: Which links make up the critical path of each window?
-- row: one link, with the start of its window
-- native: gather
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
    lead_kind, gap_kind, slice_id, CASE WHEN depth > 0 OR lead_kind = 'host' THEN lead_id END AS lead_id, first_ts
  FROM in_window
  WHERE is_on_path
  UNION ALL
  SELECT greatest(from_ts, ts), end_ts, end_ts, lead_kind, NULL, NULL, lead_id, ts FROM path_end
),
on_host AS (
  SELECT lead_id AS utid, from_ts AS ts, ready_ts AS end_ts, first_ts
  FROM on_path
  WHERE lead_kind = 'host' AND from_ts < ready_ts
)
-- A phase's own slice explains nothing.
SELECT
  CASE WHEN slice_id IS NULL OR phase.id IS NOT NULL THEN 'unexplained' ELSE 'host' END AS kind,
  CASE WHEN phase.id IS NULL THEN slice_id END AS slice_id, activity.ts, end_ts, first_ts AS window_ts
FROM _activity_in('on_host') AS activity
LEFT JOIN (SELECT id FROM phase) AS phase ON phase.id = slice_id
UNION ALL
SELECT CASE WHEN lead_id IS NULL THEN 'unexplained' ELSE 'gpu' END, lead_id, from_ts, ready_ts, first_ts
FROM on_path
WHERE lead_kind = 'gpu' AND from_ts < ready_ts
UNION ALL
SELECT gap_kind, slice_id, ready_ts, ts, first_ts FROM on_path WHERE ready_ts < ts
