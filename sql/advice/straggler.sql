-- fix: late_rank
-- kind: concrete
-- effort: rework
-- when: _communication_name
-- summary: This rank waits for {target}. Run diagnose on that one's trace.
-- evidence: {lateness}; if it kept up with the others, {effect}
-- assumes: where that rank came last, it comes with the one before it, and the others keep their times
-- unchanged: this trace waits for no such rank among the traces that were given
-- next: stragglers
SELECT 'resize' AS edit, id, greatest(dur - gain, 0) AS max_dur
FROM _own_arrival
JOIN _unsorted_stage ON id = stage
WHERE gain > 0 AND coalesce(_is_named(last_rank, $target) OR last_rank = 'rank ' || $target, is_worst);

SELECT late_rank AS target, lateness FROM _lateness WHERE NOT is_own;
