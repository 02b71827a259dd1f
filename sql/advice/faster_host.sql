-- scale: 0.5
-- assumes if not scale: that work leaves the thread
-- assumes: that host work takes {scale} times as long
SELECT
  'scale_host' AS edit, site_id, $scale AS scale, kind = 'gap' AS is_usual,
  CASE WHEN role = 'compile' THEN '(compiles)' WHEN suffix(role, '_operator') THEN '(cpu operators)' END AS target
FROM _site
WHERE kind IN ('span', 'gap')
