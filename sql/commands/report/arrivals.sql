-- question: When did each rank come to the collectives with the largest skew, and to the one that it came latest to?
-- row: one rank at one collective, in its trace's time; the largest skew comes first, and in each the last rank last
-- param most: how many collectives
-- column trace: the trace
WITH arrival AS MATERIALIZED (
  SELECT *, dense_rank() OVER (ORDER BY last_ts - first_ts DESC, first_ts, collective) AS place
  FROM _meeting
  WHERE is_joined AND NOT is_send
)
SELECT
  trace, collective, name, rank, process_group, is_blamed, own.first_ts + shift AS first_ts, own.ts + shift AS ts,
  last_ts - own.ts AS wait_dur, end_ts - own.ts AS dur
FROM arrival AS own
WHERE place <= $most OR place IN (SELECT min(place) FROM arrival WHERE is_blamed GROUP BY trace)
ORDER BY place, is_last, own.ts, member;
