-- kind: concrete
-- effort: edit
-- needs: is_webgpu
-- when: _routine.merge_uploads
-- always: yes
-- assume kept = 0.05 (0 to 0.3): the share of the calls' time that one large write takes
-- assume browser_dur = 3900 (500 to 5000): what a write costs a browser's GPU process and the GPU
-- assume native_dur = 500 (200 to 3000): what it costs the GPU, where there is no such process
-- summary if is_engines: The engine uploads each object's values by itself. Draw like objects as instances of one mesh, and
--   let it skip those that do not move.
-- summary: Each {unit} makes many small writeBuffer calls. Gather the values in one typed array, write that to one buffer,
--   and bind its parts by offset.
-- evidence: a {unit} makes {calls:call} to writeBuffer for {step_bytes}, in {calls_dur}; as one write, {effect}
-- assumes: the writes can be one; beyond its call each costs {browser_dur} in a browser, and else {native_dur}
-- risk: offsets of uniforms must be multiples of 256; a write between two submits then comes before both
-- next: transfers
WITH call AS (
  SELECT number, id, dur, $kept AS scale,
    calls * CASE WHEN is_browser THEN $browser_dur ELSE $native_dur END AS unseen_dur
  FROM _routine_call
  CROSS JOIN _runtime
  WHERE fix = 'merge_uploads'
),
place AS (
  SELECT * FROM _unseen_time
)
SELECT * FROM _routine_edits('call', 'place');

SELECT * EXCLUDE (fix) FROM _routine_fact WHERE fix = 'merge_uploads';
