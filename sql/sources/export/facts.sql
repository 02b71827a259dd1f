-- A file that `tpext export` wrote. Perfetto's own fields would make every edge look stated and every clock
-- exact, so these steps take the place of those in ../perfetto/ and read the `tpext_` arguments instead.

CREATE VIEW exported_argument AS
SELECT packet AS id, name, value FROM stage_extra
UNION ALL
SELECT annotation.packet, interned.text, annotation.string_value
FROM annotation
JOIN track_event AS event ON event.packet = annotation.packet
JOIN other_text AS interned ON interned.generation = event.generation AND interned.tag = 3 AND interned.iid = annotation.name_iid;

CREATE VIEW exported_slice AS
SELECT id, ts, dur, name, track FROM nested_slice
UNION ALL BY NAME
SELECT id, raw_ts AS ts, dur, CASE WHEN name_iid IS NOT NULL THEN name END AS name FROM render_stage;

CREATE MACRO _number(text) AS TRY_CAST(text AS BIGINT);

-- The nth item of a list with commas.
CREATE MACRO _item(text, n) AS nullif(string_split(text, ',')[n], '');

CREATE TABLE exported AS
WITH fact AS (
  SELECT *
  FROM (SELECT id AS slice_id, name[7:] AS name, value FROM exported_argument WHERE starts_with(name, 'tpext_')) PIVOT (
    max(value) FOR name IN (
      'id' AS number, 'role', 'kind', 'queue', 'clock', 'event_id', 'submission_id', 'bytes', 'unfinished', 'api', 'op', 'parent',
      'link_launch', 'link_submit', 'link_method', 'link_evidence', 'link_primary',
      'wait_signal', 'wait_via', 'wait_primitive', 'wait_direction', 'wait_method', 'wait_evidence'
    )
  )
)
SELECT slice.* REPLACE (CASE WHEN unfinished IS NULL THEN dur ELSE -1 END AS dur), fact.* EXCLUDE (slice_id)
FROM exported_slice AS slice
JOIN fact ON fact.slice_id = slice.id;

CREATE VIEW stage AS
SELECT
  id, ts AS raw_ts, dur, name, kind, _number(queue) AS queue_id, _number(clock) AS clock_id,
  _number(event_id) AS event_id, _number(submission_id) AS submission_id, _number(bytes) AS bytes
FROM exported
WHERE contains(role, 'stage');

CREATE VIEW launch AS
SELECT id, ts, dur, name, api, op FROM exported WHERE contains(role, 'launch');

CREATE VIEW launch_thread AS
SELECT exported.id, scope.utid FROM exported JOIN descriptor_scope AS scope ON scope.uuid = exported.track;

CREATE VIEW submit AS
SELECT id, ts, dur, _number(queue) AS queue_id FROM exported WHERE contains(role, 'submit');

CREATE VIEW link AS
SELECT
  launch.id AS launch_id, stage.id AS stage_id, submit.id AS submit_id,
  launch.number IS NOT DISTINCT FROM stage.link_primary AS is_primary,
  _item(stage.link_method, n) AS method, _item(stage.link_evidence, n) AS evidence
FROM (SELECT *, generate_subscripts(string_split(link_launch, ','), 1) AS n FROM exported) AS stage
JOIN exported AS launch ON launch.number = _item(stage.link_launch, n)
LEFT JOIN exported AS submit ON submit.number = _item(stage.link_submit, n);

CREATE VIEW wait AS
SELECT
  signal.id AS signal_id, waiter.id AS wait_id, via.id AS via_id,
  _item(waiter.wait_primitive, n) AS primitive, _item(waiter.wait_direction, n) AS direction,
  CASE direction WHEN 'gpu_to_host' THEN waiter.ts WHEN 'host_to_gpu' THEN signal.ts END AS host_ts,
  CASE direction WHEN 'gpu_to_host' THEN waiter.dur WHEN 'host_to_gpu' THEN signal.dur END AS host_dur,
  _item(waiter.wait_method, n) AS method, _item(waiter.wait_evidence, n) AS evidence
FROM (SELECT *, generate_subscripts(string_split(wait_direction, ','), 1) AS n FROM exported) AS waiter
LEFT JOIN exported AS signal ON signal.number = _item(waiter.wait_signal, n)
LEFT JOIN exported AS via ON via.number = _item(waiter.wait_via, n);

CREATE VIEW phase AS
SELECT own.id, own.name, own.kind, own.ts, own.dur, parent.id AS parent_id
FROM exported AS own
LEFT JOIN exported AS parent ON parent.number = own.parent
WHERE own.role = 'phase';
