-- The tracks that hold the host's own slices. JSON traces put GPU work on made-up threads of made-up
-- processes, along with copies of the host's annotations.
CREATE TABLE _host_track AS
WITH placed AS (
  SELECT thread_track.id, utid, upid FROM thread_track JOIN thread USING (utid)
),
gpu_side AS (
  SELECT * FROM placed WHERE id IN (SELECT track_id FROM slice WHERE id IN (SELECT id FROM gpu_render_stage))
)
SELECT id
FROM placed
WHERE utid IN (SELECT utid FROM host_launch) OR NOT EXISTS (SELECT 1 FROM gpu_side WHERE gpu_side.upid = placed.upid);
