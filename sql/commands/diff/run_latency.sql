-- Each run's latencies in a few figures: of all its stages, and the median of each name and operator.
WITH launched AS (
  SELECT
    run_id, unnest([NULL, 'stage', 'operator']) AS subject, unnest([NULL, name, op]) AS name, latency, latency_min,
    latency_max
  FROM run_stage
  WHERE latency IS NOT NULL
),
ranked AS (
  SELECT
    run_id, subject, name,
    quantile_disc(latency, [0.5, 0.95, 0.99, 1]) AS value,
    CASE WHEN count(latency_min) = count(*) THEN quantile_disc(latency_min, [0.5, 0.95, 0.99, 1]) END AS low,
    CASE WHEN count(latency_max) = count(*) THEN quantile_disc(latency_max, [0.5, 0.95, 0.99, 1]) END AS high
  FROM launched
  WHERE subject IS NULL OR name IS NOT NULL
  GROUP BY ALL
)
SELECT run_id, measure, subject, name, value[place] AS value, low[place] AS low, high[place] AS high
FROM ranked
CROSS JOIN (VALUES ('latency.p50', 1), ('latency.p95', 2), ('latency.p99', 3), ('latency.max', 4)) AS figure(measure,
  place)
WHERE subject IS NULL OR place = 1;
