-- Slices, with GPU work moved onto the aligned clock.

-- when: _stage_segment
CREATE VIEW _aligned_slice AS
SELECT slice.* REPLACE (slice.ts + coalesce(segment.offset_ns, 0) AS ts)
FROM staged.slice
LEFT JOIN _stage_segment AS member ON member.stage_id = slice.id
LEFT JOIN _shifted_segment AS segment ON segment.id = member.segment_id;

CREATE VIEW _aligned_slice AS
SELECT * FROM staged.slice;

CREATE TABLE slice AS
SELECT * REPLACE (coalesce(depth, 0) AS depth), _arg_set('slice', id) AS arg_set_id, category AS cat, id AS slice_id
FROM _aligned_slice
ORDER BY ts, coalesce(depth, 0), id;

CREATE TABLE gpu_slice AS
SELECT slice.*, detail.* EXCLUDE (id), NULL AS frame_id
FROM slice
JOIN _track AS track ON track.id = slice.track_id
LEFT JOIN staged.gpu_slice AS detail ON detail.id = slice.id
WHERE track.type IN ('gpu_render_stage', 'vulkan_events', 'gpu_log')
ORDER BY slice.ts, slice.id;

CREATE TABLE flow AS
SELECT
  row_number() OVER (ORDER BY target.ts, flow.slice_in, flow.slice_out, flow.id) - 1 AS id,
  flow.slice_out, flow.slice_in, flow.trace_id,
  _arg_set('flow', flow.id) AS arg_set_id
FROM staged.flow
JOIN slice AS target ON target.id = flow.slice_in
ORDER BY 1;

CREATE TABLE slice_role AS
SELECT * FROM staged.slice_role ORDER BY id;
