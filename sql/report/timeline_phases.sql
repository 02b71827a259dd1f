-- The phases above the timeline; of very many, the longest.
WITH longest AS (
  SELECT name, kind, phase.ts, dur
  FROM phase
  JOIN _hull AS hull ON phase.ts < hull.end_ts AND (dur < 0 OR phase.ts + dur >= hull.ts)
  ORDER BY dur DESC, phase.ts, name
  LIMIT 2000
)
SELECT * FROM longest ORDER BY ts, dur DESC, name;
