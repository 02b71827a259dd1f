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
SELECT
  *, (sum(end_ts - ts) OVER (PARTITION BY lane ORDER BY ts ROWS UNBOUNDED PRECEDING))::BIGINT - (end_ts - ts) AS covered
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

-- In a statement with CTEs, DuckDB may run a join on two inequalities in quadratic time. So a point finds its window by
-- an ASOF join, and these two macros do the same for intervals.

-- The part of each of `intervals` that lies in each of `windows`, which must not overlap.
CREATE MACRO _cut_to(intervals, windows) AS TABLE
WITH numbered AS (
  SELECT ts, end_ts, row_number() OVER (ORDER BY ts) AS window_number FROM query_table(windows)
),
ranged AS (
  SELECT whole.*, unnest(generate_series(opening.window_number, closing.window_number)) AS window_number
  FROM query_table(intervals) AS whole
  ASOF JOIN numbered AS opening ON opening.end_ts > whole.ts
  ASOF JOIN numbered AS closing ON closing.ts < whole.end_ts
)
SELECT
  ranged.* EXCLUDE (window_number) REPLACE (greatest(ranged.ts, numbered.ts) AS ts,
    least(ranged.end_ts, numbered.end_ts) AS end_ts)
FROM ranged
JOIN numbered USING (window_number);

-- Each of `points` (ts) with the `span_id` of each of `spans` (id, ts, end_ts) that holds it. Spans may overlap. The
-- pairs are counted first, and a number that only absurd nesting gives is an error.
CREATE MACRO _points_in(points, spans) AS TABLE
WITH cut AS (
  SELECT DISTINCT unnest([ts, end_ts]) AS ts FROM query_table(spans)
),
located AS MATERIALIZED (
  SELECT point.*, cut.ts AS cut_ts FROM query_table(points) AS point ASOF LEFT JOIN cut ON cut.ts <= point.ts
),
-- How many points lie before each cut, and after how many cuts.
counted AS MATERIALIZED (
  SELECT ts, held, coalesce(sum(held) OVER earlier, 0) AS points_before, count(held) OVER earlier AS number
  FROM cut
  LEFT JOIN (SELECT cut_ts AS ts, count(*) AS held FROM located GROUP BY cut_ts) USING (ts)
  WINDOW earlier AS (ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
piece AS (
  SELECT id, unnest(range(first_number, CASE WHEN pairs <= greatest(1e7, 64 * (SELECT count(*) FROM located))
    THEN end_number ELSE error('phases or slices nest too deep to look at each') END
  )) AS number
  FROM (
    SELECT
      span.id, opening.number AS first_number, closing.number AS end_number,
      sum(closing.points_before - opening.points_before) OVER () AS pairs
    FROM query_table(spans) AS span
    JOIN counted AS opening ON opening.ts = span.ts
    JOIN counted AS closing ON closing.ts = span.end_ts
  )
)
SELECT located.* EXCLUDE (cut_ts), piece.id AS span_id
FROM located
LEFT JOIN counted ON counted.ts = cut_ts
LEFT JOIN piece USING (number);
