-- question: Which stretches of time is an analysis limited to?
-- row: one stretch [ts, end_ts); no two overlap
-- param phase = NULL: only the phases of this name or kind, or else the host slices of this name; * and ? are
--   wildcards, and #2 after a name takes its second
-- param from_ts = NULL: only from this timestamp; with a + in front, as text, nanoseconds after the trace's start
-- param to_ts = NULL: only until this timestamp, written in the same way
-- if $phase or $from_ts or $to_ts
WITH bound AS (
  SELECT
    end_ts AS trace_end_ts,
    coalesce($from_ts::BIGINT + CASE WHEN prefix($from_ts::VARCHAR, '+') THEN start_ts ELSE 0 END, start_ts) AS from_ts,
    $to_ts::BIGINT + CASE WHEN prefix($to_ts::VARCHAR, '+') THEN start_ts ELSE 0 END AS to_ts
  FROM trace_bounds
),
  -- if $phase
-- A name that ends in #N and is no phase's own means the Nth of that name.
wanted AS (
  SELECT
    CASE WHEN is_nth THEN regexp_replace($phase::VARCHAR, '#\d+$', '') ELSE $phase::VARCHAR END AS pattern,
    CASE WHEN is_nth THEN regexp_extract($phase::VARCHAR, '\d+$')::BIGINT END AS nth
  FROM (SELECT regexp_matches($phase::VARCHAR, '.#\d{1,9}$')
    AND NOT EXISTS (SELECT 1 FROM slice WHERE _is_named(name, $phase::VARCHAR))
    AND NOT EXISTS (SELECT 1 FROM phase WHERE _is_named(name, $phase::VARCHAR)) AS is_nth)
),
named AS (
  SELECT id, ts, dur, 1 AS rank FROM phase CROSS JOIN wanted WHERE pattern = kind OR _is_named(name, pattern)
  UNION ALL
  SELECT id, ts, dur, 2
  FROM slice
  CROSS JOIN wanted
  WHERE _is_named(name, pattern) AND track_id IN (SELECT id FROM thread_track)
  UNION ALL
  SELECT NULL, ts, end_ts - ts, 3 FROM _guessed_step CROSS JOIN wanted
  WHERE pattern = kind OR _is_named(name, pattern)
),
chosen AS (
  SELECT id, ts, dur
  FROM named
  CROSS JOIN wanted
  QUALIFY rank = min(rank) OVER () AND coalesce(nth = row_number() OVER (ORDER BY rank, ts, id), true)
),
span AS (
  SELECT id, ts, CASE WHEN dur < 0 THEN trace_end_ts ELSE ts + dur END AS end_ts FROM chosen CROSS JOIN bound
  UNION ALL
  SELECT
    NULL, error('no phase or host slice is called ' || $phase::VARCHAR
      || '; the analysis `phases` lists them')::BIGINT, 0
  WHERE NOT EXISTS (SELECT 1 FROM chosen)
),
  -- else
span AS (
  SELECT NULL::BIGINT AS id, start_ts AS ts, end_ts FROM trace_bounds
),
  -- end
clipped AS (
  SELECT
    id AS phase_id,
    greatest(ts, from_ts, max(end_ts)
      OVER (ORDER BY ts, end_ts DESC, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)) AS ts,
    least(end_ts, to_ts) AS end_ts
  FROM span
  CROSS JOIN bound
)
SELECT * FROM clipped WHERE ts < end_ts
UNION ALL
SELECT
  NULL, error(format('nothing lies in that time; the trace runs from {} to {}, and +2ms counts from its start',
    start_ts, end_ts))::BIGINT, 0
FROM trace_bounds
WHERE coalesce($from_ts::VARCHAR, $to_ts::VARCHAR) IS NOT NULL AND NOT EXISTS (SELECT 1 FROM clipped WHERE ts < end_ts)
-- else
SELECT NULL::BIGINT AS phase_id, _earliest() AS ts, _latest() AS end_ts
-- end
