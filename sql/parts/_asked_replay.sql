-- question: When does each iteration begin and end under the asked fixes?
-- native: replay _edge _bound_mark
WITH fixes AS (SELECT * FROM _asked_fix), edits AS (SELECT * FROM _asked_edit), costs AS (SELECT * FROM _event_cost)
SELECT * FROM _runs_of('fixes', 'edits', 'costs', true)
UNION ALL BY NAME
SELECT * FROM _edge_events
