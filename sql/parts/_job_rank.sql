-- question: What does the replay of a job need to know of each rank?
-- row: one GPU of a trace that communicates
-- column trace: the trace
-- column seats: its part in each collective, send and receive, as `Seat` in native/graph/job.h
-- column partners: the first member at each of those
-- column lead_dur: how long the rank before it waited, at the collectives that it came last to
-- column wait_share: of its time, how much it spent communicating
WITH meeting AS (
  SELECT *, missing_ranks IS NOT NULL AND NOT is_whole AS is_open, is_joined AND NOT is_send AS is_counted,
    is_counted AND is_blamed AS is_late, min(member) OVER (PARTITION BY collective) AS first_member
  FROM _meeting
)
SELECT
  trace, member, min(rank) AS number, min(device) AS device, min(missing_ranks) AS missing_ranks, min(fault) AS fault,
  coalesce(flatten(list([stage, collective, member, ts + shift, end_ts + shift, shift, is_open::BIGINT] ORDER BY stage)
    FILTER (is_joined OR is_open AND ranks = 1)), []) AS seats,
  coalesce(list(DISTINCT first_member) FILTER (is_joined), []) AS partners,
  min(clock) AS clock, min(ts + shift) AS ts, max(end_ts + shift) AS end_ts,
  sum(end_ts - ts) / greatest(max(end_ts + shift) - min(ts + shift), 1) AS wait_share,
  coalesce(sum(last_ts - next_to_last_ts) FILTER (is_late), 0) AS lead_dur,
  count(*) FILTER (is_counted) AS collectives, count(*) FILTER (is_late) AS came_last,
  coalesce(sum(last_ts - first_ts) FILTER (is_late), 0) AS skew_dur,
  arg_max([first_ts + shift, end_ts + shift], (last_ts - first_ts, -stage)) FILTER (is_late) AS worst,
  bool_or(is_pipeline) AS is_pipeline, bool_or(is_joined AND evidence = 'guessed') AS is_guessed
FROM meeting
GROUP BY trace, member
ORDER BY member
