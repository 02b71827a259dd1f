-- question: Which iterations does a prediction count?
-- row: a steady one that the window reaches into; any that it does, if none is steady
-- column part_dur: how much of it lies in the window, unless all does
-- if $phase or $from_ts or $to_ts
WITH iteration AS (
  SELECT number, is_steady, ts, greatest(end_ts, ts + 1) AS end_ts, greatest(end_ts - ts, 1) AS dur FROM _iteration
),
span AS (
  SELECT * FROM _window
)
SELECT number, nullif(sum(end_ts - ts), dur)::BIGINT AS part_dur
FROM _cut_to('iteration', 'span')
GROUP BY number, is_steady, dur
-- else
SELECT number, NULL::BIGINT AS part_dur
FROM _iteration
-- end
QUALIFY is_steady OR NOT bool_or(is_steady) OVER ()
