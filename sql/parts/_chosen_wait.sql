-- question: Which host waits began in the window?
SELECT wait.*, caller, idle.dur AS idle_after_dur
FROM _host_wait AS wait
JOIN _wait_caller USING (id)
LEFT JOIN _idle_after_wait AS idle USING (id)
ASOF JOIN _window ON _window.ts <= wait.ts
WHERE wait.ts < _window.end_ts
