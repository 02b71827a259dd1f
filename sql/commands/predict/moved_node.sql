-- question: When is each stage and each point of the host under the fix?
-- row: a stage (stage_id, new_ts, new_end_ts), or a point (lane, ts, new_ts)
-- native: move
SELECT * FROM _asked
