-- The timeline's rows, from the top: a few busy tracks for context, those that drive the GPU, and the queues.
WITH used AS (
  SELECT
    is_stage, row_id, count(*) AS slices, bool_or(is_linked = 1) AS is_linked, min(ts) AS ts,
    max(ts + greatest(dur, 0)) AS end_ts
  FROM shown_span
  GROUP BY is_stage, row_id
),
busiest AS (
  SELECT *, NOT is_linked AND bool_or(is_linked AND NOT is_stage) OVER () AS is_context
  FROM used
  QUALIFY row_number() OVER (PARTITION BY is_stage, is_linked ORDER BY slices DESC, row_id)
      <= CASE WHEN is_stage THEN 32 WHEN is_context THEN 3 ELSE 16 END
    AND (slices > 1 OR NOT is_context)
)
SELECT busiest.*, CASE
  WHEN is_stage THEN coalesce(queue.label, 'queue')
  ELSE coalesce(thread.name, 'thread ' || thread.tid, track.name, 'track')
END AS name
FROM busiest
LEFT JOIN _queue AS queue ON is_stage AND queue.id = row_id
LEFT JOIN track ON NOT is_stage AND track.id = row_id
LEFT JOIN thread_track ON thread_track.id = track.id
LEFT JOIN thread ON thread.utid = thread_track.utid
ORDER BY is_stage, is_linked, row_id;
