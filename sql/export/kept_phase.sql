-- Phases are numbered apart from slices, downwards from -1.
SELECT *, -row_number() OVER (ORDER BY ts, dur DESC, id) AS number
FROM phase
WHERE ts < $to_ts AND (ts >= $from_ts OR dur < 0 OR ts + dur > $from_ts);
