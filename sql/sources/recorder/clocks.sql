-- The GPU's clocks: where their counters restart, how coarse they are, and whether they count nanoseconds.

-- Work begins between its submit and its read-back, which bounds how far the counter can advance from work `a` to later
-- work `b`. This is 1 if it went too far and -1 if not far enough, by more than rounding and drift explain.
CREATE MACRO _jump(a_raw_ts, a_submit_ts, a_seen_ts, b_raw_ts, b_submit_ts, b_seen_ts) AS CASE
  WHEN b_raw_ts - a_raw_ts > 1.001::DOUBLE * (b_seen_ts - a_submit_ts) + 1e6 THEN 1
  WHEN b_raw_ts - a_raw_ts < least(0.999::DOUBLE * (b_submit_ts - a_seen_ts), b_submit_ts - a_seen_ts) - 1e6 THEN -1
  ELSE 0
END;

-- Where a counter starts again, from any value, a new clock begins. It has the id of its first stage.
CREATE TABLE restart AS
WITH step AS (
  SELECT
    queue_id, position, stage_id, lag(position) OVER run AS earlier_position,
    submit_seq <> lag(submit_seq) OVER run AS is_new_submit,
    submit_ts - lag(seen_ts) OVER run > 2e6 AS follows_rest, raw_ts < lag(raw_ts) OVER run AS goes_back,
    -- A GPU may overlap submits, and reorder the work of one, but not by this much.
    raw_ts + gpu_dur < lag(raw_ts) OVER run - CASE WHEN is_new_submit THEN 1e7 ELSE 1e9 END AS falls,
    CASE WHEN falls THEN -1
      ELSE _jump(lag(raw_ts) OVER run, lag(submit_ts) OVER run, lag(seen_ts) OVER run, raw_ts, submit_ts, seen_ts)
    END AS jump,
    lead(raw_ts) OVER run > lag(raw_ts) OVER run - 1e7 AND _jump(
      lag(raw_ts) OVER run, lag(submit_ts) OVER run, lag(seen_ts) OVER run,
      lead(raw_ts) OVER run, lead(submit_ts) OVER run, lead(seen_ts) OVER run
    ) = 0 AS neighbours_agree
  FROM measured_work
  WINDOW run AS (PARTITION BY queue_id ORDER BY position)
),
-- A counter that lags over most rests, or leaps between most submits, runs at a wrong rate instead.
habit AS (
  SELECT
    queue_id,
    count(*) FILTER (jump < 0 AND NOT goes_back) >= count(*) FILTER (jump = 0 AND follows_rest) AS is_slow,
    count(*) FILTER (jump > 0) > count(*) FILTER (jump = 0 AND is_new_submit) + 1 AS is_fast
  FROM step
  GROUP BY queue_id
),
-- One stage between two that agree only has a wrong stamp.
jumped AS (
  SELECT *,
    coalesce(neighbours_agree AND lead(earlier_position) OVER run = position AND lead(jump) OVER run = -jump, false)
      OR coalesce(lag(neighbours_agree) OVER run AND lag(position) OVER run = earlier_position
        AND lag(jump) OVER run = -jump, false) AS is_stray
  FROM step
  WHERE jump <> 0
  WINDOW run AS (PARTITION BY queue_id ORDER BY position)
)
SELECT queue_id, position, stage_id AS clock_id
FROM jumped
JOIN habit USING (queue_id)
WHERE NOT is_stray AND (goes_back OR NOT CASE jump WHEN 1 THEN is_fast ELSE is_slow END);

-- when: restart
CREATE VIEW timed_work AS
SELECT work.*, coalesce(clock_id, work.queue_id) AS clock_id
FROM measured_work AS work
ASOF LEFT JOIN restart ON restart.queue_id = work.queue_id AND restart.position <= work.position;

CREATE VIEW timed_work AS
SELECT *, queue_id AS clock_id FROM measured_work;

CREATE VIEW stats__restarts AS
SELECT 'tpext_clock_restarted' AS name, count(*) AS value FROM restart;

-- Chrome clears the low 16 bits of GPU times, and once rounded them to 100 us.
CREATE TABLE gpu_step AS
SELECT queue_id, clock_id, CASE
  WHEN bool_and(raw_ts % 65536 = 0 AND gpu_dur % 65536 = 0) THEN 65536
  WHEN bool_and(raw_ts % 100000 = 0 AND gpu_dur % 100000 = 0) THEN 100000
  ELSE 0
END AS step_ns
FROM timed_work
GROUP BY queue_id, clock_id;

CREATE VIEW clock AS
SELECT
  clock_id AS id, queue.name || CASE clock_id WHEN queue_id THEN '' ELSE ', after a restart' END AS domain,
  'own' AS policy, context.step_ns + gpu_step.step_ns AS resolution_ns
FROM gpu_step
JOIN queue ON queue.id = gpu_step.queue_id
JOIN context USING (utid);

CREATE VIEW stats__coarse AS
SELECT 'tpext_clock_coarse' AS name, max(step_ns) AS value FROM gpu_step;

-- From its first stage to its last, a clock must advance by at least the time from reading the first to encoding the
-- last, and at most that from encoding the first to reading the last. A factor of 1.5 is beyond any drift.
CREATE VIEW stats__rate AS
SELECT 'tpext_clock_rate_wrong' AS name, count(*) AS value
FROM (
  SELECT
    arg_max(raw_ts, position)::DOUBLE - arg_min(raw_ts, position) AS advance, max(ts)::DOUBLE - min(seen_ts) AS least_ns,
    max(seen_ts)::DOUBLE - min(ts) AS most_ns
  FROM timed_work
  GROUP BY clock_id
)
WHERE 1.5 * advance + 1e6 < least_ns OR advance > 1.5 * most_ns + 1e6;
