-- question: How long are the steps with each of several costs taken off every recorded host event?
-- native: replay _edge _bound_mark
SELECT cost AS scenario, cost FROM (SELECT unnest(generate_series(0, 10000, 250)) AS cost)
WHERE (SELECT real_step FROM _real_step) IS NOT NULL
UNION ALL BY NAME
SELECT * FROM _edge_events
