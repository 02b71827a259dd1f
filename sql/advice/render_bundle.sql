-- kind: concrete
-- effort: rework
-- needs: is_webgpu
-- when: _routine.render_bundle
-- always: yes
-- assume kept = 0.2 (0 to 0.6): the share of those passes' time that stays, or that the recorder added
-- assume browser_dur = 1500 (200 to 2000): what a draw costs a browser's GPU process more than one in a bundle
-- summary if is_engines: The engine encodes the same draws again in each {unit}. Let it keep them in a render bundle, as
--   three.js does for a BundleGroup, or draw like objects as instances.
-- summary: The same draws are encoded again in each {unit}. Record them once with createRenderBundleEncoder, and run that
--   with executeBundles.
-- evidence: a {unit} encodes {calls:draw}, as many as earlier ones, in {calls_dur}; from a bundle, {effect}
-- assumes: the draws stay the same; in a browser each costs the GPU process {browser_dur} less in a bundle
-- risk: a bundle must be recorded anew when its draws, pipelines or bind groups change
-- next: frames
--
-- What the page writes or makes while a pass is open stays.
WITH inner_call AS (
  SELECT parent_id AS id, sum(dur) AS inner_dur FROM _unsorted_slice WHERE dur > 0 GROUP BY parent_id
),
call AS (
  SELECT
    number, id, dur, $kept + (1 - $kept) * least(coalesce(inner_dur / nullif(dur, 0), 0), 1) AS scale,
    calls * CASE WHEN is_browser THEN $browser_dur ELSE 0 END AS unseen_dur
  FROM _routine_call
  LEFT JOIN inner_call USING (id)
  CROSS JOIN _runtime
  WHERE fix = 'render_bundle'
),
place AS (
  SELECT * FROM _unseen_time
)
SELECT * FROM _routine_edits('call', 'place');

SELECT * EXCLUDE (fix) FROM _routine_fact WHERE fix = 'render_bundle';
