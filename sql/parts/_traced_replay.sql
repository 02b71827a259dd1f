-- question: When does each iteration begin and end in the trace?
-- native: replay _edge _bound_mark
SELECT 3 AS scenario
