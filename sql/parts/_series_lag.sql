-- question: Where the traces number no collectives, which of a rank's is which of the first rank's?
-- row: one member in one series. Its nth is the first member's `nth + lag`, and ends `distance` later.
-- column trace: the trace
--
-- Recordings can start apart. At the right lag the distance is steady, so each lag is tried on a dozen collectives.
WITH seat AS MATERIALIZED (
  SELECT series, member, first_member, trace, nth, mark, nth_in_mark, end_ts, end_ts - ts AS dur, circle, is_send,
    may_be_send, coalesce(group_size < world_size, false) AS is_part, max(nth) OVER (PARTITION BY series, member) AS total
  FROM _seat
  WHERE NOT is_numbered AND (circle IS NOT NULL OR NOT is_send)
),
leader AS MATERIALIZED (SELECT * FROM seat WHERE member = first_member),
pair AS (
  SELECT
    own.series, own.member, own.first_member, own.trace, own.circle, own.may_be_send, own.is_part, own.total,
    head.trace AS first_trace, head.total AS first_total, quantile_disc(leader.nth - own.nth, 0.5) AS step_lag
  FROM seat AS own
  JOIN leader AS head ON head.series = own.series AND head.nth = 1
  LEFT JOIN leader ON leader.series = own.series AND leader.mark = own.mark AND leader.nth_in_mark = own.nth_in_mark
  WHERE own.member <> own.first_member AND (own.circle IS NOT NULL OR own.trace <> head.trace)
  GROUP BY ALL
),
tried AS (
  SELECT *, greatest(1, 1 - lag) AS low, least(total, first_total - lag) - low + 1 AS shared
  FROM (
    SELECT *, unnest(list_distinct(list_append(range(-least(total - 1, 200), least(first_total, 201)), step_lag))) AS lag
    FROM pair
  )
  WHERE shared >= least(3, total, first_total) OR lag = step_lag
),
scored AS (
  SELECT
    sample.* EXCLUDE (nth), quantile_disc(own.end_ts - leader.end_ts, 0.5) AS distance,
    quantile_disc(own.end_ts - leader.end_ts, 0.85)::DOUBLE - quantile_disc(own.end_ts - leader.end_ts, 0.15) AS scatter,
    median(least(own.dur, leader.dur)) AS transfer, median(greatest(own.dur, leader.dur)) AS longest,
    avg(abs(own.dur - leader.dur)) AS skew, list(own.end_ts - leader.end_ts) AS distances
  FROM (SELECT *, low + unnest(range(least(shared, 12))) * shared // least(shared, 12) AS nth FROM tried) AS sample
  JOIN seat AS own ON own.series = sample.series AND own.member = sample.member AND own.nth = sample.nth
  JOIN leader ON leader.series = sample.series AND leader.nth = sample.nth + lag
  GROUP BY ALL
),
judged AS (
  SELECT *,
    scatter <= 20000 + transfer / 20 AS is_tight, 2 * shared >= least(total, first_total) AS is_most,
    is_tight AND scatter <= 4000 + 4 * min(CASE WHEN is_most THEN scatter END) OVER one AS is_steady
  FROM scored
  WINDOW one AS (PARTITION BY series, member)
),
-- Prefer the lag that lines up the marked steps, then one that needs no clock offset, then a common start.
ranked AS (
  SELECT *,
    CASE
      WHEN trace = first_trace THEN 0
      WHEN lag = step_lag AND is_tight THEN 0
      WHEN is_steady AND abs(distance) <= 100000 THEN 1
      WHEN is_steady AND is_most THEN CASE lag WHEN 0 THEN 2 ELSE 3 END
      WHEN lag = step_lag THEN 4
      WHEN lag = 0 THEN 5
      ELSE 6
    END AS doubt,
    min(CASE WHEN is_steady AND is_most THEN skew END) OVER one AS least_skew,
    max(CASE WHEN is_steady AND is_most THEN skew END) OVER one AS most_skew
  FROM judged
  WINDOW one AS (PARTITION BY series, member)
)
SELECT
  trace, series, member, first_member, first_trace, circle, may_be_send, lag, distance, distances, shared,
  coalesce(lag = step_lag, false) AS is_by_step,
  -- Of a group that is smaller than its job, the first member may be in another, and says nothing of this clock.
  scatter <= 100000 + longest / 4 AND NOT is_part AS fits,
  -- Several lags fit, and they would match different collectives.
  doubt IN (2, 3) AND least_skew < 0.75 * most_skew - 20000 AS is_ambiguous
FROM ranked
QUALIFY row_number() OVER (PARTITION BY series, member ORDER BY doubt, abs(distance), lag) = 1
