-- kind: concrete
-- effort: edit
-- needs: is_webgpu
-- when: _routine.reuse_bind_groups
-- always: yes
-- assume browser_dur = 4400 (1500 to 7500): what a bind group costs a browser's GPU process
-- summary if is_engines: The engine makes the same bind groups again in each {unit}. Keep the materials, textures and
--   buffers that it is given, and change only their contents.
-- summary: The same bind groups are made again in each {unit}. Call createBindGroup once, and keep them; for what
--   differs by object, use one group with dynamic offsets.
-- evidence: a {unit} makes {calls:bind group} equal to earlier ones, in {calls_dur}; with those kept, {effect}
-- assumes: the bind groups can be kept; in a browser each also costs the GPU process {browser_dur}
-- risk: a kept group must be made anew when one of its buffers or textures is
-- next: frames
WITH call AS (
  SELECT number, id, dur, 0 AS scale, calls * CASE WHEN is_browser THEN $browser_dur ELSE 0 END AS unseen_dur
  FROM _routine_call
  CROSS JOIN _runtime
  WHERE fix = 'reuse_bind_groups'
),
place AS (
  SELECT * FROM _unseen_time
)
SELECT * FROM _routine_edits('call', 'place');

SELECT * EXCLUDE (fix) FROM _routine_fact WHERE fix = 'reuse_bind_groups';
