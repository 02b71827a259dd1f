-- When each phase of `memory` was, in the order of its rows.
SELECT
  CASE WHEN count(*) OVER (PARTITION BY phase.name) > 1
    THEN phase.name || '#' || row_number() OVER (PARTITION BY phase.name ORDER BY phase.ts, id) ELSE phase.name
  END AS phase,
  phase.ts, dur, id IN (SELECT id FROM _memory_run) OR phase.kind = 'session' AS is_shown
FROM _memory_phase
JOIN phase USING (id)
ORDER BY begins, ends DESC, id;
