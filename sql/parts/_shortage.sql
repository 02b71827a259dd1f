-- question: How did memory stand at the last allocation that failed?
-- row: that failure, if the window has one
WITH failure AS (
  SELECT error.*, _moment(error.ts, coalesce(seq, 9999999999)) AS moment, count(*) OVER () AS failures
  FROM gpu_error AS error
  ASOF JOIN _window ON _window.ts <= error.ts
  WHERE error.ts < _window.end_ts AND kind = 'out_of_memory'
  ORDER BY moment DESC, bytes, message
  LIMIT 1
)
SELECT
  *,
  (
    SELECT coalesce(sum(size), 0)
    FROM _buffer AS buffer
    WHERE made <= moment AND coalesce(freed > moment, true) AND coalesce(buffer.gpu_id = failure.gpu_id, true)
  ) AS live_bytes,
  (
    SELECT arg_max(reserved_bytes, pool.moment)
    FROM _pool AS pool
    WHERE pool.moment <= failure.moment AND pool.gpu_id = failure.gpu_id
  ) AS reserved_bytes
FROM failure
