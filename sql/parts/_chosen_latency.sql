-- question: Which rows of `launch_latency` were launched in the window?
SELECT launch_latency.*
FROM launch_latency
-- if $phase or $from_ts or $to_ts
ASOF JOIN _window ON _window.ts <= launch_ts
WHERE launch_ts < _window.end_ts
-- end
