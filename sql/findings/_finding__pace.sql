-- question: What sets the pace, where no fix helps?
SELECT
  'nothing_to_gain' AS finding, 'note' AS kind, ts, end_ts,
  CASE WHEN is_gpu_bound THEN 'kernels --param by=family' ELSE 'critical_path' END AS next_query,
  CASE
    WHEN meets_refresh AND has_hitch
      THEN format('{} sets the pace: the usual {} keeps up with it, but not all do.',
        CASE WHEN is_timer THEN 'A timer' ELSE 'The display' END, unit)
    WHEN meets_refresh AND is_timer THEN 'A timer sets the pace: the loop keeps up with it, and the idle time is headroom.'
    WHEN meets_refresh THEN 'The display sets the pace: the loop meets its refreshes, and the idle time is headroom.'
    WHEN is_gpu_bound THEN 'The GPU sets the pace, and no one change that was tried would save 3%.'
    WHEN NOT has_launches THEN 'The GPU is often idle, and the trace has no launches to say why.'
    ELSE 'The host, or the way between it and the GPU, sets the pace, and no one change that was tried would save 3%.'
  END AS summary,
  format('{} takes {}, and the GPU is busy for {} of it', a_unit, _duration_text(dur), _duration_text(busy_dur)) AS evidence
FROM _pace
CROSS JOIN _terms
WHERE dur > 0
UNION ALL BY NAME
-- Only an exact clock shows how late work starts.
SELECT
  'late_start' AS finding, 'note' AS kind, all_late_dur AS dur, ts, end_ts, 'latency' AS next_query,
  'Work that was launched starts late on an idle GPU: batching, the driver, or a wait or work that is not recorded.'
    AS summary,
  format('the GPU stands idle with work handed over for {} of {}; the trace does not show what would help',
    _duration_text(late_dur), _duration_text(dur)) AS evidence
FROM _pace
CROSS JOIN _terms
WHERE late_dur >= 0.3 * dur AND late_dur > 0 AND NOT meets_refresh AND stage_count >= 10 AND is_exact
