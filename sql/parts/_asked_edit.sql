-- question: Which edges and slices do the asked fixes change?
-- native: gather
WITH fixes AS (SELECT * FROM _asked_fix), windows AS (SELECT * FROM _window), arrivals AS (SELECT * FROM _own_arrival)
SELECT * FROM _edits_of('fixes', 'windows', 'arrivals')
