-- question: What do the other traces say about this one's collectives?
-- row: none here. Among several traces, tpext puts this trace's rows of `_late_arrival` in this file's place.
SELECT NULL::BIGINT AS stage, NULL::VARCHAR AS last_rank, false AS is_worst, false AS is_last, 0 AS skew, 0 AS gain
WHERE false
