-- A kernel takes the place of its pass (see ../twins.sql): its queue, its clock, its submit and its waits.
-- It keeps its name, and its node stays its primary launch.

-- when: merged.twin
CREATE VIEW stage AS
SELECT stage.* REPLACE (
  coalesce(twin.raw_ts, stage.raw_ts) AS raw_ts, coalesce(twin.dur, stage.dur) AS dur,
  coalesce(twin.queue_id, stage.queue_id) AS queue_id, coalesce(twin.clock_id, stage.clock_id) AS clock_id,
  coalesce(twin.submission_id, stage.submission_id) AS submission_id
)
FROM linked.stage
LEFT JOIN merged.twin USING (id)
WHERE stage.id NOT IN (SELECT pass_id FROM merged.twin);

-- when: merged.twin
CREATE VIEW slice AS
SELECT slice.* REPLACE (
  coalesce(twin.raw_ts, slice.ts) AS ts, coalesce(twin.dur, slice.dur) AS dur,
  coalesce(pass.track_id, slice.track_id) AS track_id
)
FROM linked.slice
LEFT JOIN merged.twin USING (id)
LEFT JOIN linked.slice AS pass ON pass.id = twin.pass_id
WHERE slice.id NOT IN (SELECT pass_id FROM merged.twin);

-- when: merged.twin
CREATE VIEW gpu_slice AS
SELECT
  detail.* REPLACE (coalesce(twin.queue_id, hw_queue_id) AS hw_queue_id,
    coalesce(twin.submission_id, detail.submission_id) AS submission_id)
FROM linked.gpu_slice AS detail
LEFT JOIN merged.twin USING (id);

-- when: merged.twin
CREATE VIEW link AS
SELECT link.* REPLACE (coalesce(twin.submit_id, link.submit_id) AS submit_id)
FROM linked.link
LEFT JOIN merged.twin ON twin.id = link.stage_id
WHERE stage_id NOT IN (SELECT pass_id FROM merged.twin)
UNION ALL BY NAME
SELECT
  launch_id, id AS stage_id, submit_id, id NOT IN (SELECT id FROM merged.twin_node) AS is_primary,
  'dispatch_order' AS method, 'guessed' AS evidence
FROM merged.twin;

-- when: merged.twin
CREATE VIEW wait AS
SELECT wait.* REPLACE (coalesce(signal.id, signal_id) AS signal_id, coalesce(waiter.id, wait_id) AS wait_id)
FROM linked.wait
LEFT JOIN merged.twin AS signal ON signal.pass_id = signal_id AND signal.is_last
LEFT JOIN merged.twin AS waiter ON waiter.pass_id = wait_id AND waiter.is_first;

-- when: merged.twin
CREATE VIEW stage_bound AS
SELECT bound.* REPLACE (coalesce(twin.id, stage_id) AS stage_id)
FROM linked.stage_bound AS bound
LEFT JOIN merged.twin ON twin.pass_id = stage_id;

-- when: merged.twin
CREATE VIEW flow AS
SELECT flow.* REPLACE (coalesce(twin.id, slice_in) AS slice_in)
FROM linked.flow
LEFT JOIN merged.twin ON twin.pass_id = slice_in;

-- when: merged.twin
CREATE VIEW queue AS
SELECT * FROM linked.queue WHERE id IN (SELECT queue_id FROM stage UNION ALL SELECT queue_id FROM linked.submit);

-- when: merged.twin
CREATE VIEW track AS
SELECT * FROM linked.track WHERE type IS DISTINCT FROM 'gpu_render_stage' OR id IN (SELECT track_id FROM slice);
