-- The buffers that were alive at some time in the window.
SELECT gpu_buffer.*, row_number() OVER (ORDER BY id) AS number
FROM gpu_buffer
CROSS JOIN bound
WHERE coalesce(create_ts <= to_ts, true) AND coalesce(destroy_ts >= from_ts, true);
