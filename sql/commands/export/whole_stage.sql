-- The stages that ran or were launched in the window. These keep their launches and their waits.
-- native: gather
WITH tie AS (
  SELECT id, id AS stage_id FROM gpu_render_stage
  UNION ALL
  SELECT launch_id, stage_id FROM correlation_edge WHERE stage_id IN (SELECT id FROM gpu_render_stage)
)
SELECT DISTINCT stage_id AS id FROM placed_slice JOIN tie USING (id) WHERE is_inside;
