-- question: How did a GPU spend the steady window?
-- row: the GPU that was busy longest. A pause is a gap in which the host handed nothing over for 1 ms or more.
WITH span AS (
  SELECT * FROM _steady_window
),
whole_gap AS (
  SELECT * FROM _gpu_gap
),
piece AS (
  SELECT * FROM _cut_to('whole_gap', 'span')
),
gap AS (
  SELECT *, host_dur + host_call_dur AS unasked_dur, unasked_dur >= 1e6 AS is_pause FROM _split_gaps('piece')
),
-- The gap that follows a host wait is the wait's doing, and says nothing about the pace of launches.
idle AS (
  SELECT
    ugpu, sum(dur) AS idle_dur,
    sum(unasked_dur) FILTER (is_pause) AS pause_dur,
    count(*) FILTER (is_pause) AS pauses,
    max(unasked_dur) AS longest_pause_dur,
    arg_max({'ts': ts, 'launch_id': launch_id}, unasked_dur) AS longest_pause,
    sum(unasked_dur) FILTER (NOT is_pause AND stage_id NOT IN (SELECT stage_id FROM _idle_after_wait)) AS launching_dur,
    sum(residual_dur) AS residual_dur
  FROM gap
  GROUP BY ugpu
),
spanned AS (
  SELECT ugpu, sum(_overlap(whole.ts, whole.end_ts, span.ts, span.end_ts)) AS span_dur
  FROM _gpu_span AS whole
  CROSS JOIN span
  GROUP BY ugpu
)
SELECT
  ugpu, span_dur, span_dur - coalesce(idle_dur, 0) AS busy_dur,
  coalesce(pause_dur, 0) AS pause_dur, pauses, longest_pause_dur, longest_pause, launching_dur, residual_dur
FROM spanned
LEFT JOIN idle USING (ugpu)
WHERE span_dur > 0
ORDER BY busy_dur DESC, ugpu
LIMIT 1
