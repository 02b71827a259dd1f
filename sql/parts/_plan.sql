-- question: Which advice saves time, and in which order?
-- row: one advice; and one with no `finding`, about the whole plan, which `_outlook` reads
-- param profiler (keep|remove) = 'remove': whether times keep the profiler's cost; where no real step is known, remove
--   takes off an estimate
-- native: plan
SELECT *, $profiler AS profiler FROM _setting
