-- question: Which buffers belong to the window? Those allocated in it.
SELECT buffer.*
FROM _buffer AS buffer
-- if $phase or $from_ts or $to_ts
JOIN _window ON create_ts >= _window.ts AND create_ts < _window.end_ts
-- end
