-- The host's slices in each run, with their time outside their children.
WITH host AS (
  SELECT
    slice.id, slice.ts, slice.dur, _without_address(slice.name) AS name, slice.parent_id,
    (slice.ts, slice.dur) IN (SELECT (ts, dur) FROM phase) AS is_phase,
    slice.id IN (SELECT wait_id FROM sync_edge WHERE direction = 'gpu_to_host') AS is_wait,
    slice.track_id IN (SELECT id FROM _host_track) AS is_on_thread
  FROM slice
  WHERE slice.dur >= 0 AND (is_wait OR is_on_thread)
),
children AS (
  SELECT parent_id AS id, sum(dur) AS dur FROM host GROUP BY parent_id
)
SELECT run.id AS run_id, host.*, greatest(host.dur - coalesce(children.dur, 0), 0) AS self_dur
FROM host
LEFT JOIN children ON children.id = host.id
ASOF JOIN run ON run.ts <= host.ts
WHERE host.ts <= run.ts + run.dur;
