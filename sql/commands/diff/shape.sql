-- How many runs a trace gives to a comparison, and what it can record.
SELECT
  min(kind) AS kind, count(*) AS runs, min(total) - count(*) AS warmups,
  (
    SELECT list(name) FROM (
      SELECT name FROM capability WHERE recorded
      UNION ALL SELECT 'frames' WHERE EXISTS (SELECT 1 FROM _iteration WHERE is_paced)
      UNION ALL SELECT 'pipelines' WHERE EXISTS (SELECT 1 FROM gpu_pipeline)
    )
  ) AS recorded
FROM run;
