-- question: For how much of a step does each stage of a pipeline stand idle?
-- row: one rank that sends to or receives from others
-- needs: stages
-- column trace (text): the trace
-- column job: a number for the traces that ran together
-- column rank: its rank; the GPU, where one trace holds several
-- column steps (count): the steady steps, of which the times are means
-- column step_dur (ns): a step, until its work is done
-- column busy_dur (ns): the part in which the GPU ran anything but communication
-- column transfer_dur (ns): the part in which it ran only a collective that all ranks had come to
-- column bubble_dur (ns): the rest: it waited for another stage, or had no work
-- column share (share): that, of the step
-- minor: job, steps, transfer_dur
-- limit: a stage that waits for its own host is idle too, and the time of sends counts as waiting
-- limit: without the other ranks' traces, all of a collective's time counts as its transfer
WITH meeting AS MATERIALIZED (SELECT * FROM _meeting),
step AS MATERIALIZED (SELECT * FROM _own_busy WHERE stage IS NULL),
transfer AS (
  SELECT
    meeting.trace, meeting.device,
    sum(greatest(meeting.end_ts - CASE WHEN is_joined THEN last_ts ELSE meeting.ts END, 0)
      * (1 - own.busy_dur / (own.end_ts - own.ts))) AS dur
  FROM meeting
  JOIN _own_busy AS own ON own.trace = meeting.trace AND own.stage = meeting.stage
  ASOF JOIN step ON step.trace = meeting.trace AND step.device = meeting.device AND step.ts < own.end_ts
  WHERE NOT is_send AND own.end_ts <= step.end_ts
  GROUP BY meeting.trace, meeting.device
),
total AS (
  SELECT trace, device, count(*) AS steps, avg(end_ts - ts)::BIGINT AS step_dur, avg(busy_dur)::BIGINT AS busy_dur
  FROM step
  GROUP BY trace, device
)
SELECT
  trace, job, rank, steps, step_dur, busy_dur, least(coalesce(dur, 0) / steps, step_dur - busy_dur)::BIGINT AS transfer_dur,
  step_dur - busy_dur - transfer_dur AS bubble_dur, bubble_dur / nullif(step_dur, 0) AS share
FROM (SELECT DISTINCT trace, device, job, rank FROM meeting WHERE is_pipeline)
JOIN total USING (trace, device)
LEFT JOIN transfer USING (trace, device)
ORDER BY job, rank, trace;
