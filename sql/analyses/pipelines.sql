-- question: Which pipelines were built when, and what waited for them?
-- row: one WebGPU pipeline, longest wait first
-- needs: launches
-- column pipeline (name): its label, or its entry points and its shader's hash
-- column kind: compute or render
-- column is_async: the page got a promise for it
-- column ts: when its build began
-- column phase (name): the frame, step or run in which it did
-- column is_late: the first of those was already over
-- column dur (ns): until the page had it; empty if it never did
-- column stall_dur (ns): how long it held up the page, the next work submitted, or its own first use
-- column first_use (name): the first pass that used it
-- column calls (count): its draws and dispatches
-- column location (text): the user's line of code
-- column id: its row in `gpu_pipeline`, which has its WGSL
-- minor: id, calls, kind, ts, first_use, is_async
-- limit: a browser compiles out of the page's sight, so `stall_dur` is inferred from work that started late or ran long
-- limit: pipelines that were built together share their stall, so the times do not add up
SELECT
  pipeline.name AS pipeline, pipeline.kind, is_async, pipeline.ts, round.name AS phase, is_late,
  nullif(pipeline.dur, -1) AS dur, stall_dur, stage.name AS first_use, coalesce(calls, 0) AS calls, location, pipeline.id
FROM _pipeline AS pipeline
ASOF JOIN _window ON _window.ts <= pipeline.ts
LEFT JOIN _iteration_name AS round ON round.number = iteration
LEFT JOIN gpu_render_stage AS stage ON stage.id = stage_id
WHERE pipeline.ts < _window.end_ts
ORDER BY stall_dur DESC, pipeline.ts, pipeline.id;
