-- question: Which collectives of different ranks could be the same?
-- row: one rank at one collective, send or receive. A `member` is a GPU of a trace. A `series` is all of one name in one
--   circle; `nth` counts a member's in the order of their launches.
-- column trace: the trace
WITH own AS (
  SELECT own.*, job, machine, world_size, missing_ranks, min(rank) OVER (PARTITION BY trace) AS least_rank
  FROM _own_collective AS own
  JOIN _job USING (trace)
),
numbered AS (
  SELECT * EXCLUDE (least_rank), dense_rank() OVER (ORDER BY job, least_rank, trace, rank, device) AS member FROM own
),
-- A name that more ranks bear than its group has is that of several groups.
circled AS (
  SELECT * REPLACE (CASE WHEN is_named OR coalesce(members <= group_size, true) THEN circle END AS circle)
  FROM numbered
  LEFT JOIN (SELECT job, circle, count(DISTINCT member) AS members FROM numbered GROUP BY job, circle) USING (job, circle)
)
SELECT
  * EXCLUDE (members, asked_ts, is_named) REPLACE (bool_and(is_numbered AND circle IS NOT NULL) OVER alike AS is_numbered),
  dense_rank() OVER (ORDER BY job, circle, name) AS series, min(member) OVER alike AS first_member,
  row_number() OVER (PARTITION BY member, circle, name ORDER BY asked_ts, ts, stage) AS nth,
  row_number() OVER (PARTITION BY member, circle, name, mark ORDER BY asked_ts, ts, stage) AS nth_in_mark
FROM circled
WINDOW alike AS (PARTITION BY job, circle, name)
