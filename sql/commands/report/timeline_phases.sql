-- The phases and guessed steps above the timeline, named as `--phase` takes them; of very many, the longest.
WITH named AS (
  SELECT
    CASE WHEN count(*) OVER (PARTITION BY name) > 1
      THEN name || '#' || row_number() OVER (PARTITION BY name ORDER BY ts, id) ELSE name
    END AS name,
    kind, ts, dur
  FROM (SELECT id, name, kind, ts, dur FROM phase UNION ALL SELECT NULL, name, kind, ts, end_ts - ts FROM _guessed_step)
),
longest AS (
  SELECT named.*
  FROM named
  JOIN _hull AS hull ON named.ts < hull.end_ts AND (dur < 0 OR named.ts + dur >= hull.ts)
  ORDER BY dur DESC, named.ts, name
  LIMIT 2000
)
SELECT * FROM longest ORDER BY ts, dur DESC, name;
