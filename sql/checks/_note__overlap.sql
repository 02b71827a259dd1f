-- question: Do the passes of one submit hold each other's time?
-- A tiling GPU starts all passes of a submit at once, so that each seems to last as long as it and those before it.
WITH pass AS (
  SELECT stage.ts, lag(stage.ts + stage.dur // 2) OVER (PARTITION BY submit_id ORDER BY stage.ts, stage.id) AS middle
  FROM _chosen_stage AS stage
  JOIN correlation_edge ON stage_id = stage.id AND method = 'timestamp_query'
)
SELECT
  'timestamps' AS subject, 'note' AS status, count(*) AS count, NULL::BIGINT AS dur,
  'passes overlap most of the one before, as on a tiling GPU, so their durations are not their costs' AS detail
FROM pass
WHERE ts < middle
HAVING count(*) > 0
