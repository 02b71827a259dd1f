-- question: How far is each trace's clock ahead of its job's?
-- row: one trace that communicates. It takes its clock from an earlier rank's, by the surest thing that the two share,
--   and so in the end from `root`.
-- column trace: the trace
WITH RECURSIVE unnamed AS (
  SELECT *, 2 + may_be_send::INTEGER + 2 * (shared < 3)::INTEGER AS doubt
  FROM _series_lag
  WHERE circle IS NULL AND fits
  QUALIFY abs(distance - arg_min(distance, (doubt, -shared, series)) OVER (PARTITION BY trace, first_trace)) <= 100000
),
link AS MATERIALIZED (
  SELECT *
  FROM (
    SELECT trace, first_trace, first_member, shift, is_send::INTEGER AS doubt, count(*) AS shared, false AS is_ambiguous
    FROM _stated_seat
    WHERE trace <> first_trace
    GROUP BY ALL
    UNION ALL
    SELECT
      trace, first_trace, min(first_member),
      CASE WHEN abs(quantile_disc(apart, 0.5)) > 20000 THEN quantile_disc(apart, 0.5) ELSE 0 END, min(doubt), count(*),
      bool_and(is_ambiguous)
    FROM (SELECT *, unnest(distances) AS apart FROM unnamed)
    GROUP BY trace, first_trace
  )
  QUALIFY row_number() OVER (PARTITION BY trace ORDER BY doubt, shared DESC, first_member, shift) = 1
),
listed AS MATERIALIZED (SELECT trace, job, machine, min(member) AS member FROM _seat GROUP BY ALL),
reached AS (
  SELECT trace, trace AS root, 0::HUGEINT AS clock FROM listed ANTI JOIN link USING (trace)
  UNION ALL
  SELECT link.trace, root, clock + shift FROM reached JOIN link ON first_trace = reached.trace
),
twinned AS (
  SELECT *,
    count(*) OVER (PARTITION BY job, machine ORDER BY clock RANGE BETWEEN 20000 PRECEDING AND 20000 FOLLOWING) > 1
      AND coalesce(doubt >= 2, true) AS is_in_unnamed_group
  FROM listed
  JOIN reached USING (trace)
  LEFT JOIN link USING (trace)
)
-- Ranks of one machine that end together in sets, each set at another time, are several groups on one clock.
SELECT trace, root, coalesce(is_ambiguous, false) AS is_ambiguous, TRY_CAST(CASE
  WHEN machine IS NOT NULL AND bool_and(is_in_unnamed_group) OVER together THEN arg_min(clock, member) OVER together
  ELSE clock
END AS BIGINT) AS clock
FROM twinned
WINDOW together AS (PARTITION BY job, machine)
