-- Arithmetic on intervals [ts, end_ts). A table macro takes the name of a CTE as text.

CREATE MACRO _earliest() AS -9223372036854775807;

CREATE MACRO _latest() AS 9223372036854775807;

CREATE MACRO _overlap(ts, end_ts, other_ts, other_end_ts) AS
greatest(least(end_ts, other_end_ts), ts, other_ts) - greatest(ts, other_ts);

-- The union of the intervals of each `lane`, as pieces that do not overlap. `covered` is the length of the
-- pieces before this one.
CREATE MACRO _union_of(intervals) AS TABLE
WITH reached AS (
  SELECT lane, ts, end_ts,
    max(end_ts) OVER (PARTITION BY lane ORDER BY ts, end_ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reach
  FROM query_table(intervals)
),
piece AS (
  SELECT lane, greatest(ts, reach) AS ts, end_ts FROM reached WHERE end_ts > greatest(ts, reach)
)
SELECT *, (sum(end_ts - ts) OVER (PARTITION BY lane ORDER BY ts ROWS UNBOUNDED PRECEDING))::BIGINT - (end_ts - ts) AS covered
FROM piece;

-- For each of `spans` (id, lane, ts, end_ts): how much of it the pieces of a union cover.
CREATE MACRO _covered(spans, pieces) AS TABLE
WITH bound AS (
  SELECT id, lane, unnest([ts, end_ts]) AS ts, unnest([-1, 1]) AS sign FROM query_table(spans)
)
SELECT id, coalesce(sum(sign * (piece.covered + least(bound.ts, piece.end_ts) - piece.ts)), 0)::BIGINT AS dur
FROM bound
ASOF LEFT JOIN query_table(pieces) AS piece ON piece.lane = bound.lane AND piece.ts <= bound.ts
GROUP BY id;
