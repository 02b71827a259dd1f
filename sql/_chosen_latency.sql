-- question: Which rows of `launch_latency` were launched in the window?
SELECT launch_latency.*
FROM launch_latency
-- if $phase or $from_ts or $to_ts
JOIN _window ON launch_ts >= _window.ts AND launch_ts < _window.end_ts
-- end
