-- kind: concrete
-- effort: edit
-- needs: is_webgpu
-- when: _routine.reuse_pipelines
-- always: yes
-- assume browser_dur = 1000000 (10000 to 2000000): what building a pipeline again costs a browser's GPU process; the
--   low end is for one that it still has in its cache
-- summary: The same pipeline or shader module is built again in each {unit}. Build it once while loading, and keep it.
-- evidence: a {unit} spends {calls_dur} in {calls:call} for what was built before, chiefly to {call_name}; with those
--   kept, {effect}
-- assumes: the pipelines can be kept; in a browser each also costs the GPU process {browser_dur}
-- risk: a kept pipeline must be built anew when its shader, constants or target formats change
-- next: pipelines
WITH call AS (
  SELECT number, id, dur, 0 AS scale,
    CASE WHEN is_browser AND name <> 'createShaderModule' THEN $browser_dur ELSE 0 END AS unseen_dur
  FROM _routine_call
  CROSS JOIN _runtime
  WHERE fix = 'reuse_pipelines'
),
place AS (
  SELECT * FROM _unseen_time
)
SELECT * FROM _routine_edits('call', 'place');

SELECT * EXCLUDE (fix) FROM _routine_fact WHERE fix = 'reuse_pipelines';
