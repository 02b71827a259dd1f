-- question: Do the other ranks wait for this one?
-- when: _communication_name
SELECT
  'straggler' AS finding, least(late_skew, steps * dur) AS dur, worst.ts, worst.end_ts, lateness AS evidence,
  'The other ranks wait for this one, so its findings count for the whole job.' AS summary, 'stragglers' AS next_query
FROM _lateness
CROSS JOIN _pace
WHERE is_own AND late_skew >= 0.1 * steps * dur
