-- What is added to every time, as Perfetto drops events with a negative one.
SELECT
  -least(start_ts, (SELECT min(ts) FROM phase), (SELECT min(least(create_ts, destroy_ts)) FROM gpu_buffer), 0) AS ns
FROM trace_bounds;
