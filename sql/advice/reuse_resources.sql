-- kind: concrete
-- effort: edit
-- needs: is_webgpu
-- when: _routine.reuse_resources
-- always: yes
-- assume each_dur = 20000 (5000 to 30000): what a buffer or texture costs beyond its call: in the GPU process or the
--   next submit, in a bind group for it, and in freeing it
-- assume megabyte_dur = 50000 (0 to 500000): what allocating and clearing a megabyte adds to that
-- summary: Buffers or textures of the same size are made again in each {unit}. Make them once and write into them; make a
--   render target anew only when its size changes.
-- evidence: a {unit} spends {calls_dur} in {calls:call}, chiefly to {call_name}, for {step_bytes} that earlier ones could
--   hold; with those kept, {effect}
-- assumes: they can be kept; beyond its call each costs {each_dur}, and {megabyte_dur} for each MB
-- risk: a kept buffer or texture still holds its old contents, where a new one holds zeros
-- next: buffer_churn
WITH call AS (
  SELECT number, id, dur, 0 AS scale, $each_dur + coalesce(bytes, 0) / 1e6 * $megabyte_dur AS unseen_dur
  FROM _routine_call
  WHERE fix = 'reuse_resources'
),
place AS (
  SELECT * FROM _unseen_time
)
SELECT * FROM _routine_edits('call', 'place');

SELECT * EXCLUDE (fix) FROM _routine_fact WHERE fix = 'reuse_resources';
