-- question: Does torch.compile's graph break?
-- when: _resumed_region
SELECT
  'graph_break' AS finding, 'note' AS kind, arg_max(ts, (number, -ts)) AS ts, arg_max(end_ts, (number, -ts)) AS end_ts,
  'torch.compile''s graph breaks, so it cannot fuse across those places, and Python runs between them. '
    || 'TORCH_LOGS=graph_breaks or fullgraph=True says where.' AS summary,
  format('compiled code resumes in {}, {} in all',
    _counted(count(DISTINCT site_id), 'place'), _counted(count(*), 'time')) AS evidence,
  'operators' AS next_query
FROM _resumed_region
SEMI JOIN _chosen_step USING (number)
HAVING count(*) > 0
