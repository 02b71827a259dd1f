-- kind: concrete
-- effort: setting
-- needs: submits
-- when: _wide_pass
-- assume kept = 0.85 (0.5 to 1): the share of their time that passes with matrix products or convolutions keep
-- assume moved = 0.5 (0.5 to 1): the share of their time that large inputs and outputs keep
-- summary: The model computes in f32, and this GPU has shader-f16. Use its f16 export; in transformers.js, set dtype to
--   'fp16', or to 'q4f16' in place of 'q4'.
-- evidence: {passes:pass/passes} computed in f32; in f16, {effect}
-- assumes: products keep {kept} of their time, which depends much on the GPU; large inputs and outputs become f16 too
-- risk: changes rounding, and values beyond 65,504 overflow; compare the outputs, and keep f32 for GPUs without shader-f16
-- next: operators
SELECT 'resize' AS edit, id, NULL AS dependency_id, CASE WHEN is_dense THEN $kept ELSE 1 END AS scale FROM _wide_pass
UNION
SELECT CASE what WHEN 'stage' THEN 'resize' ELSE 'scale_host' END, id, dependency_id, 1 - (1 - $moved) * share
FROM _transfer_part
WHERE bytes >= 1e6 AND what IN ('stage', 'copying');

SELECT count(*) AS passes, mode(location ORDER BY location) AS location
FROM _wide_pass
JOIN launch_latency ON stage_id = id
LEFT JOIN call_site ON call_site.id = launch_id;
