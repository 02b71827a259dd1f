-- question: Which stages belong to the window? The rows of `_chosen_stage`, with fewer columns and at less cost.
SELECT stage.*
FROM _unsorted_stage AS stage
-- if $phase or $from_ts or $to_ts
LEFT JOIN launch_latency ON stage_id = stage.id
ASOF JOIN _window ON _window.ts <= coalesce(launch_ts, stage.ts)
WHERE coalesce(launch_ts, stage.ts) < _window.end_ts
-- end
