-- fix: late_rank
-- kind: concrete
-- effort: rework
-- when: _communication_name
-- summary: The job waits for {target}: {cause}.
-- evidence: {lateness}; if it kept up with the others, {effect}
-- assumes if gpu_pace: its kernels and pauses take as long as those of the median rank
-- assumes: that rank comes to each collective no later than the last of the others
-- unchanged: the traces that were given show no job that waits for such a rank
-- next: stragglers
--
-- Only a job's replay sets the paces, for one rank at a time. At 0 that rank is as fast as it needs to be.
SELECT 'resize' AS edit, site_id, $gpu_pace AS scale FROM _stage_site WHERE class <> 'collective' AND $gpu_pace < 1
UNION ALL
SELECT 'scale_host', site_id, $host_pace
FROM _site
WHERE kind = 'gap' AND $host_pace < 1 AND (name IS DISTINCT FROM '(launches)' OR $gpu_pace = 0)
