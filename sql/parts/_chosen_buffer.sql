-- question: Which buffers belong to the window? Those allocated in it.
SELECT buffer.*
FROM _buffer AS buffer
-- if $phase or $from_ts or $to_ts
ASOF JOIN _window ON _window.ts <= create_ts
WHERE create_ts < _window.end_ts
-- end
