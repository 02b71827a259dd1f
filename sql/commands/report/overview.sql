-- What the head of a report says about a trace.
SELECT
  (SELECT string_agg(DISTINCT str_value, ' + ' ORDER BY str_value) FROM metadata WHERE name = 'tpext_source') AS source,
  (SELECT end_ts - start_ts FROM trace_bounds) AS dur,
  (SELECT count(*) FROM gpu_render_stage) AS stages,
  (SELECT count(*) FROM slice) AS slices,
  (SELECT quantile_disc(latency, 0.5) FROM launch_latency) AS latency,
  (SELECT CASE WHEN count(latency_min) = count(*) THEN quantile_disc(latency_min, 0.5) END
    FROM launch_latency) AS latency_min,
  (SELECT CASE WHEN count(latency_max) = count(*) THEN quantile_disc(latency_max, 0.5) END
    FROM launch_latency) AS latency_max,
  (SELECT count(*) FILTER (evidence = 'guessed') FROM correlation_edge) AS guessed,
  EXISTS (SELECT 1 FROM call_site) AS has_stacks,
  EXISTS (SELECT 1 FROM operator_shape) AS has_shapes;
