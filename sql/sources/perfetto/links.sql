-- Launch links from GpuCorrelation. An event id has one scope for the whole machine, and need not be unique.

-- native: gather
CREATE TABLE stage_key AS
SELECT id AS stage_id, _on_machine(machine, event_id) AS event_id FROM valid_stage;

-- The ids that host slices say they submit, on their begin or their end.
CREATE VIEW submitted AS
SELECT slice_id AS launch_id, kind, _on_machine(machine, submitted_id) AS event_id
FROM nested
WHERE submitted_id IS NOT NULL;

-- when: more_submitted_id
CREATE VIEW submitted__more AS
SELECT nested.slice_id AS launch_id, kind, _on_machine(machine, more.value) AS event_id
FROM more_submitted_id AS more
JOIN nested ON nested.id = more.packet;

-- native: gather
CREATE TABLE submission AS
SELECT launch_id, event_id, CASE kind WHEN 1 THEN true END AS is_on_end FROM submitted WHERE launch_id IS NOT NULL;

-- when: submission.is_on_end
CREATE VIEW launching_slice AS
SELECT * FROM nested WHERE depth IS NOT NULL AND id IN (SELECT launch_id FROM submission);

CREATE VIEW launching_slice AS
SELECT * FROM nested WHERE depth IS NOT NULL AND submitted_id IS NOT NULL;

-- when: track_event.render_stage_submission_event_ids
CREATE VIEW launch AS
SELECT
  id, ts, slice_dur AS dur, name, scope_name AS op,
  CASE gpu_api
    WHEN 1 THEN 'opengl'
    WHEN 2 THEN 'vulkan'
    WHEN 3 THEN 'opencl'
    WHEN 4 THEN 'cuda'
    WHEN 5 THEN 'hip'
  END AS api
FROM launching_slice;

CREATE VIEW launch_owner AS
SELECT slice.id, slice.ts, coalesce(thread.utid, described.utid) AS utid, coalesce(thread.upid, described.upid) AS upid
FROM launching_slice AS slice
LEFT JOIN thread_row AS thread ON thread.key = slice.track
LEFT JOIN descriptor_scope AS described ON described.uuid = slice.track;

-- when: track_event.render_stage_submission_event_ids
CREATE VIEW launch_thread AS
SELECT id, utid FROM launch_owner;

-- Several slices may submit one stage, and the latest is primary. Where an id has several launches and
-- several stages, it was reused: each process's are tried apart, and what is still many to many is ambiguous.
CREATE TABLE submission_group AS
WITH launch AS (
  SELECT DISTINCT event_id, launch_id, owner.ts, owner.upid
  FROM submission
  JOIN launch_owner AS owner ON owner.id = launch_id
),
reused AS (
  SELECT event_id FROM launch GROUP BY event_id HAVING count(*) > 1
  INTERSECT
  SELECT event_id FROM stage_key GROUP BY event_id HAVING count(*) > 1
),
member AS (
  SELECT event_id, upid, launch_id AS id, ts, true AS is_launch FROM launch
  UNION ALL
  SELECT event_id, upid, stage_id, NULL, false FROM stage_key LEFT JOIN stage_process ON stage_process.id = stage_id
),
scoped AS (
  SELECT
    member.*, reused.event_id IS NOT NULL AS is_reused, CASE WHEN is_reused THEN coalesce(upid, -1) ELSE -2 END AS scope
  FROM member
  LEFT JOIN reused ON reused.event_id = member.event_id
)
SELECT
  *,
  count(CASE WHEN is_launch THEN 1 END) OVER peers AS launches,
  count(CASE WHEN NOT is_launch THEN 1 END) OVER peers AS stages,
  first_value(id) OVER (peers ORDER BY is_launch DESC, ts DESC, id DESC) AS latest_id
FROM scoped
WINDOW peers AS (PARTITION BY event_id, scope);

-- when: submission.event_id repeats
CREATE VIEW stated_link AS
SELECT
  launch.id AS launch_id, stage.id AS stage_id, launch.id = launch.latest_id AS is_primary,
  'gpu_correlation' AS method, CASE WHEN launch.is_reused THEN 'derived' ELSE 'stated' END AS evidence
FROM (SELECT * FROM submission_group WHERE is_launch AND least(launches, stages) = 1) AS launch
JOIN (SELECT * FROM submission_group WHERE NOT is_launch) AS stage USING (event_id, scope);

CREATE VIEW stated_link AS
SELECT *, true AS is_primary, 'gpu_correlation' AS method, 'stated' AS evidence
FROM submitted_stage
WHERE launch_id IS NOT NULL;

-- native: join
CREATE TABLE submitted_stage AS
SELECT stage.stage_id, submission.launch_id
FROM stage_key AS stage
LEFT JOIN submission AS submission ON submission.event_id = stage.event_id;

-- when: vulkan_submit
CREATE VIEW link AS
SELECT * FROM link_with_submit;

-- when: track_event.render_stage_submission_event_ids
CREATE VIEW link AS
SELECT * FROM stated_link;

-- when: submission.event_id repeats
CREATE VIEW stats__links AS
SELECT 'tpext_link_ambiguous' AS name, count(*) AS value
FROM submission_group
WHERE NOT is_launch AND is_reused AND least(launches, stages) <> 1;

-- Perfetto's own arrows. It keeps only an id's latest submitter for a stage that is still to come.
-- when: track_event.render_stage_submission_event_ids
CREATE VIEW flow__launch AS
SELECT launch_id AS slice_out, stage_id AS slice_in
FROM stated_link
JOIN nested_slice AS launch ON launch.id = launch_id
JOIN valid_stage AS stage ON stage.id = stage_id
WHERE is_primary OR launch.ts > stage.raw_ts;
