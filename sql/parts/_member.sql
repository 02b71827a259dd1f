-- question: By what is this trace told from those of another job?
-- row: the trace, if it has GPU work
SELECT rank, nullif(world_size, 1) AS world_size, host, start_ts, work
FROM (SELECT list(DISTINCT hash(name) ORDER BY hash(name)) AS work FROM _kernel_name HAVING count(*) > 0)
CROSS JOIN trace_info
CROSS JOIN trace_bounds
