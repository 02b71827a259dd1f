-- question: Do stages nest?
SELECT
  'timestamps' AS subject, 'note' AS status, sum(parts) AS count, NULL::BIGINT AS dur,
  'stages lie inside another stage of their submit; `kernels` counts their time once' AS detail
FROM _stage_parts
HAVING count(*) > 0
