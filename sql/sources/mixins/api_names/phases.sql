-- The steps of PyTorch's profiler, of SGLang and of vLLM.
CREATE MACRO _is_step_mark(name) AS prefix(name, 'ProfilerStep#') OR prefix(name, 'step[')
  OR (prefix(name, 'execute_') AND name LIKE '%context%generation%');

-- Those, Android's frames, and a page's performance.measure() spans.
CREATE MACRO _phase_kind(category, name, dur) AS CASE
  WHEN _is_step_mark(name) THEN 'step'
  WHEN name LIKE 'Choreographer#doFrame%' THEN 'frame'
  WHEN category = 'blink.user_timing' AND dur > 0 THEN 'mark'
END;

-- Steps among the ranges that a program marked, which the source lists as named_range(id, ts, dur, name, thread).
-- A name without a number may be the optimizer's step, so such ranges must repeat and fill most of their time.
-- Of several series, as of two processes or of steps inside steps, the longest counts.
CREATE VIEW range_step AS
WITH step AS MATERIALIZED (
  SELECT *, regexp_extract(name, '\d+') AS number, regexp_replace(name, '\d+', '#') AS stem
  FROM named_range
  WHERE dur > 0
    AND regexp_full_match(name, '(?i)(profiler|train|training)?[ _-]?(step|iter|iteration|batch)[ _#:=-]*\d*')
),
series AS (
  SELECT thread, stem
  FROM step
  GROUP BY thread, stem
  HAVING contains(stem, '#') OR (count(*) > 1 AND 2 * sum(dur) > max(ts + dur) - min(ts))
  ORDER BY count(*) > 1 DESC, sum(dur) DESC, thread, stem
  LIMIT 1
)
SELECT
  id, 'step ' || coalesce(nullif(number, ''), (row_number() OVER (ORDER BY ts, id))::VARCHAR) AS name, 'step' AS kind,
  ts, dur
FROM step
SEMI JOIN series USING (thread, stem);
