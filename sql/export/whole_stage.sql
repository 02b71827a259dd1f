-- The stages that ran or were launched in the window. These keep their launches and their waits.
-- native: gather
SELECT id
FROM gpu_render_stage
WHERE id IN (SELECT id FROM in_window)
  OR id IN (SELECT stage_id FROM correlation_edge WHERE launch_id IN (SELECT id FROM in_window));
