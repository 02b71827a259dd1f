-- question: Is the program near its floor?
-- when: _rated_operator
SELECT
  'near_floor' AS finding, 'note' AS kind, ts, end_ts, 'efficiency' AS next_query,
  format('The program runs at {} of its floor: the GPU is busy, and its operators run about as fast as good '
    || 'kernels can. Only less work, or narrower types, would gain much.', _share_text(floor_dur, step_dur)) AS summary,
  format('{} takes {}, and its operators would take at least {} at the rates that good kernels reach on this GPU',
    a_unit, _duration_text(step_dur), _duration_text(floor_dur)) AS evidence,
  step_dur // 20 AS slight_dur
FROM _floor_share
CROSS JOIN _pace
CROSS JOIN _terms
WHERE floor_dur >= 0.75 * step_dur AND step_dur > 0
