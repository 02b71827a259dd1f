-- question: Which fixes did the user ask for, and in which setting?
-- param fix = NULL: remove_syncs, remove_wait, graph, pinned_copies, faster_gpu, faster_host, batch_submits, late_rank,
--   or that of any other finding; join several with +
-- param target = NULL: the name of what to change, or of a host slice around it; * and ? are wildcards; one for each
--   fix, parted by ;
-- param scale = NULL: what faster_gpu and faster_host multiply a length by, 0.5 if not given; one for each fix, parted
--   by ;
-- param profiler (keep|remove) = 'keep': whether times keep the profiler's cost; where no real step is known, remove
--   takes off an estimate
SELECT *, $fix::VARCHAR AS fixes, $target::VARCHAR AS targets, $scale::VARCHAR AS scales, $profiler AS profiler
FROM _setting
