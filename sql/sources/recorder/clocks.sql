-- The GPU's clocks: how coarse they are, and whether they count nanoseconds.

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
