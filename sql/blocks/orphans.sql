-- Launches with no work and work with no launch. One `is_at_edge` if the recording's start or end explains it.
-- when: _unlinked
CREATE VIEW _unlinked_event AS
WITH linked AS (
  SELECT max(launch_ts) AS last_launch_ts, max(stage_ts) AS last_stage_ts FROM launch_latency
),
first_linked AS (
  SELECT queue_id, min(stage_ts) AS ts FROM launch_latency GROUP BY queue_id
),
-- The recording did not end before a launch's work, if its thread went on to wait for the GPU twice.
waited AS (
  SELECT utid, max(ts, 2)[2] AS waited_ts FROM _host_call WHERE is_wait GROUP BY utid
)
SELECT kind, id, name, ts, dur, coalesce(CASE kind
  WHEN 'launch' THEN ts > greatest(last_launch_ts, waited_ts) AND last_launch_ts IS NOT NULL
  ELSE ts < coalesce(first_ts, last_stage_ts)
END, false) AS is_at_edge
FROM _unlinked
LEFT JOIN waited USING (utid)
LEFT JOIN (SELECT queue_id, ts AS first_ts FROM first_linked) AS queue USING (queue_id)
CROSS JOIN linked;

CREATE VIEW _unlinked_event AS
SELECT kind, id, name, ts, dur, false AS is_at_edge FROM _unlinked;
