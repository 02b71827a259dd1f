-- kind: concrete
-- effort: edit
-- needs: is_webgpu, host_waits
-- when: _late_wait
-- yields: reuse_pipelines, reuse_resources, upload_less
-- assume kept_dur = 0 (0 to 2000000): what each read still costs
-- summary: The page awaits a promise that settles long after the GPU is done, as where a browser polls on a timer. Submit
--   the next work without waiting, and take each result when it comes, from a ring of buffers.
-- evidence: {count:call} to {example} took {dur}, and typically settled {late_dur} after their work; without that delay,
--   {effect}
-- assumes: the next work does not need the result, and the page is idle while it waits
-- risk: each result still comes as late; only more of them are under way
-- next: host_blocking
SELECT 'hurry' AS edit, id, $kept_dur AS max_dur FROM _late_wait;

SELECT quantile_disc(late_dur, 0.5) AS late_dur FROM _late_wait;
