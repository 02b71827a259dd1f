-- question: When is each node under the fix?
-- native: replay _edge _node_mark
WITH fixes AS (SELECT * FROM _asked_fix), edits AS (SELECT * FROM _asked_edit), costs AS (SELECT * FROM _event_cost)
SELECT * FROM _runs_of('fixes', 'edits', 'costs', false) WHERE scenario = 4
UNION ALL BY NAME
SELECT * FROM _edge_events
