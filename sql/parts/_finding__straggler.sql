-- question: Do the ranks wait for one of them?
-- when: _communication_name
WITH total AS (
  SELECT
    count(*) AS collectives, count(*) FILTER (is_worst) AS late, min(last_rank) FILTER (is_worst) AS name,
    sum(skew) AS all_skew, sum(skew) FILTER (is_worst) AS late_skew, bool_or(is_worst AND is_last) AS is_own,
    arg_max({'ts': ts, 'end_ts': ts + dur}, (skew, id)) FILTER (is_worst) AS worst
  FROM _own_arrival
  JOIN _chosen_stage ON id = stage
),
worded AS (
  SELECT *, format('{} comes last to {} of {}, and so causes {} of the {} by which arrivals differ', name, late,
    _counted(collectives, 'collective'), _duration_text(late_skew), _duration_text(all_skew)) AS lateness
  FROM total
  -- Where ranks take turns, none is to blame.
  WHERE late_skew >= 0.5 * all_skew
)
SELECT
  'straggler' AS finding, priced.dur, 'This rank waits for ' || name
    || '. Run diagnose on that one''s trace.' AS summary,
  format('{}; if it kept up with the others, {}', lateness, effect) AS evidence, 'stragglers' AS next_query, fix,
  name AS target, saving AS saving_dur, example.ts, example.end_ts, location
FROM _priced_fix AS priced
CROSS JOIN worded
WHERE finding = 'straggler' AND NOT is_own
UNION ALL BY NAME
SELECT
  'straggler' AS finding, least(late_skew, steps * dur) AS dur, worst.ts, worst.end_ts, lateness AS evidence,
  'The other ranks wait for this one, so its findings count for the whole job.' AS summary, 'stragglers' AS next_query
FROM worded
CROSS JOIN _pace
WHERE is_own AND late_skew >= 0.1 * steps * dur
