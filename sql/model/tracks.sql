-- Tracks, and Perfetto's views of them by owner.

-- Each kind of owner has its own range of arg sets, so no table needs `args` to know its set.
CREATE MACRO _arg_set(owner, id) AS id * 8 + CASE owner
  WHEN 'slice' THEN 0 WHEN 'track' THEN 1 WHEN 'dimension' THEN 2 WHEN 'thread' THEN 3
  WHEN 'process' THEN 4 WHEN 'gpu' THEN 5 WHEN 'flow' THEN 6
END;

CREATE TABLE _track AS
SELECT
  * REPLACE (coalesce(machine_id, 0) AS machine_id, coalesce(is_counter, false) AS is_counter),
  _arg_set('track', id) AS source_arg_set_id,
  _arg_set('dimension', id) AS dimension_arg_set_id
FROM staged.track
ORDER BY id;

CREATE VIEW track AS
SELECT * FROM _track;

CREATE VIEW thread_track AS
SELECT * FROM _track WHERE NOT is_counter AND utid IS NOT NULL;

CREATE VIEW process_track AS
SELECT * FROM _track WHERE NOT is_counter AND utid IS NULL AND upid IS NOT NULL;

CREATE VIEW gpu_track AS
SELECT *, type AS scope, NULL AS context_id
FROM _track
WHERE type IN ('gpu_render_stage', 'vulkan_events', 'gpu_log', 'drm_sched_ring', 'drm_fence', 'drm_vblank');

CREATE VIEW counter_track AS
SELECT * FROM _track WHERE is_counter;

CREATE VIEW thread_counter_track AS
SELECT * FROM _track WHERE is_counter AND utid IS NOT NULL;

CREATE VIEW process_counter_track AS
SELECT * FROM _track WHERE is_counter AND utid IS NULL AND upid IS NOT NULL;

CREATE TABLE gpu_counter_track AS
SELECT _track.*, gpu.gpu AS gpu_id
FROM _track
JOIN gpu USING (ugpu)
WHERE is_counter
ORDER BY _track.id;
