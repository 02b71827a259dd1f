-- question: When does each iteration begin and end under the likely fixes, and at the ends of their ranges?
-- native: replay _edge _bound_mark
WITH fixes AS (SELECT * FROM _likely_fix), edits AS (SELECT * FROM _likely_edit), costs AS (SELECT * FROM _event_cost)
SELECT * FROM _runs_of('fixes', 'edits', 'costs', true)
UNION ALL BY NAME
SELECT * FROM _edge_events
