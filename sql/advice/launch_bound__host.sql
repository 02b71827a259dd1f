-- fix: faster_host
-- kind: hypothetical
-- needs: launches
-- finding if is_tiny: tiny_kernels
-- summary if is_onnxruntime_web: The GPU waits for onnxruntime's work between dispatches. Use larger batches, or with static
--   shapes enableGraphCapture.
-- summary if is_tiny: Most {stage_noun} are shorter than the host's work for them. Fuse them, or use larger batches.
-- summary if is_webgpu: The GPU waits for the page's own work between calls. Do less there; render bundles and kept bind
--   groups save encoding.
-- summary: The GPU waits for the host's work between launches. Do less there, or launch less.
-- evidence if is_tiny: {tiny_kernels} of {kernels} {stage_noun} run for under 10 us, {tiny_dur} in all; with half as much
--   host time, {effect}
-- evidence: the median of {kernels} {stage_noun} runs for {median_dur}; with half as much host time, {effect}
-- scale: 0.5
-- next: operators
SELECT 'scale_host' AS edit, site_id, $scale AS scale, name AS target
FROM _site
CROSS JOIN _terms
WHERE kind = 'gap' AND name = '(launches)' AND has_launches;

SELECT *, $step_ts AS ts, $step_end_ts AS end_ts FROM _kernel_lengths;
