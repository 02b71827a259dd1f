-- `place` orders the waits of one waiter in all the lists that describe them.
SELECT *, row_number() OVER (ORDER BY wait_id, signal_id, via_id, primitive, method) AS place
FROM sync_edge
WHERE wait_id IN (SELECT id FROM whole_stage UNION ALL SELECT id FROM in_window);
