-- question: Which edges and slices do the asked fixes change?
-- native: gather
WITH fixes AS (SELECT * FROM _asked_fix), windows AS (SELECT * FROM _window),
arrivals AS (SELECT * FROM _own_arrival),
changes AS (
  SELECT change.*
  FROM _changed_by('fixes') AS change
  -- if $phase or $from_ts or $to_ts
  ASOF JOIN windows ON windows.ts <= call_ts
  WHERE call_ts < windows.end_ts
  -- end
)
SELECT * FROM _edits_of('fixes', 'changes', 'windows', 'arrivals')
