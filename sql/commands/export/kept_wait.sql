-- `place` orders the waits of one waiter in all the lists that describe them. A stage's wait for a signal that came
-- before both its launch and the window is left out: it delayed nothing, and may lie any time back.
-- native: gather
SELECT edge.*, row_number() OVER (ORDER BY wait_id, signal_id, via_id, primitive, method) AS place
FROM sync_edge AS edge
-- if $phase or $from_ts or $to_ts
CROSS JOIN bound
LEFT JOIN _unsorted_slice AS signal ON signal.id = signal_id AND signal.dur >= 0
LEFT JOIN launch_latency AS waiter ON waiter.stage_id = wait_id
WHERE NOT coalesce(signal.ts + signal.dur < from_ts AND signal.ts + signal.dur < launch_ts, false) AND
-- else
WHERE
-- end
  wait_id IN (SELECT id FROM whole_stage UNION ALL SELECT id FROM placed_slice WHERE is_inside);
