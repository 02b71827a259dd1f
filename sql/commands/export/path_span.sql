-- The links of the critical path, as in `span`. They may well outnumber the slices, and need few of its columns.
-- native: gather
SELECT
  link.ts + $shift_ns AS ts, 0::BIGINT AS tie, link.end_ts + $shift_ns AS end_ts, -(1::BIGINT << 32) AS end_tie,
  hash('Critical path') AS track_uuid, concat_ws(': ', kind, name) AS name, 'tpext' AS category
FROM _path_link AS link
LEFT JOIN _unsorted_slice AS slice ON slice.id = link.slice_id
WHERE link.end_ts > link.ts AND EXISTS (SELECT 1 FROM gpu_render_stage);
