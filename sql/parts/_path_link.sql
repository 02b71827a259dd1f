-- question: Which links make up the critical path of each window?
-- row: one link (kind, slice_id, ts, end_ts), with the start of its window as `window_ts`
-- native: path
SELECT * FROM _path_end
