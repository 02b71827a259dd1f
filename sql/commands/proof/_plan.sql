-- question: What is the plan of the base of `tpext diff`, and what did it predict for the findings that went?
-- row: as in parts/_plan.sql, which this replaces, but with `proof_dur`
-- param remaining: the new side's findings, as JSON pairs of a name and a target
-- param is_timed: whether the new side has a step that was timed without the profiler
-- native: plan
SELECT *, 'remove' AS profiler, $remaining::VARCHAR AS remaining, $is_timed::BOOLEAN AS is_new_timed FROM _setting
