CREATE VIEW _fallback_site AS
SELECT site_id FROM _site WHERE kind = 'span' AND role = 'cpu_operator';

-- Operators that ran on the CPU in a program that uses a GPU, and those that copied their data down and up again.
CREATE VIEW _fallback_node AS
SELECT coalesce(label, name) AS name, ts, greatest(dur, 0) AS dur, role = 'copy_operator' AS is_copy
FROM slice
JOIN slice_role USING (id)
WHERE role IN ('cpu_operator', 'copy_operator') AND EXISTS (SELECT 1 FROM gpu_render_stage);
