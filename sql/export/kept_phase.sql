-- Phases are numbered apart from slices, downwards from -1.
SELECT phase.*, -row_number() OVER (ORDER BY ts, dur DESC, id) AS number
FROM phase
CROSS JOIN bound
WHERE ts < to_ts AND (ts >= from_ts OR dur < 0 OR ts + dur > from_ts);
