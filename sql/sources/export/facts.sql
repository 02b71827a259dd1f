-- A file that `tpext export` wrote. Perfetto's own fields would make every edge look stated and every clock
-- exact, so these steps take the place of those in ../perfetto/ and read the `tpext_` arguments instead.

CREATE VIEW exported_argument AS
SELECT packet AS id, name, value FROM stage_extra
UNION ALL
SELECT annotation.packet, interned.text, annotation.string_value
FROM annotation
JOIN track_event AS event ON event.packet = annotation.packet
JOIN other_text AS interned
  ON interned.generation = event.generation AND interned.tag = 3 AND interned.iid = annotation.name_iid;

CREATE VIEW exported_fact AS
SELECT id AS slice_id, name[7:] AS name, value FROM exported_argument WHERE starts_with(name, 'tpext_');

CREATE VIEW exported_slice AS
SELECT id, ts, dur, name, track FROM nested_slice
UNION ALL BY NAME
SELECT id, raw_ts AS ts, dur, CASE WHEN name_iid IS NOT NULL THEN name END AS name FROM render_stage;

CREATE MACRO _number(text) AS TRY_CAST(text AS BIGINT);

-- The nth item of a list with commas.
CREATE MACRO _items(text) AS nullif(unnest(string_split(text, ',')), '');

CREATE TABLE exported AS
WITH fact AS (
  SELECT *
  FROM exported_fact PIVOT (
    max(value) FOR name IN (
      'id' AS number, 'role', 'kind', 'queue', 'clock', 'event_id', 'submission_id', 'bytes', 'unfinished', 'api', 'op',
      'parent', 'slice', 'seq', 'begin_seq', 'end_seq',
      'link_launch', 'link_submit', 'link_method', 'link_evidence', 'link_primary',
      'wait_signal', 'wait_via', 'wait_primitive', 'wait_direction', 'wait_method', 'wait_evidence'
    )
  )
)
SELECT slice.* REPLACE (CASE WHEN unfinished IS NULL THEN dur ELSE -1 END AS dur), fact.* EXCLUDE (slice_id)
FROM exported_slice AS slice
JOIN fact ON fact.slice_id = slice.id
WHERE number IS NOT NULL;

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
SELECT id, ts, dur, _number(queue) AS queue_id, _number(seq) AS seq FROM exported WHERE contains(role, 'submit');

-- A number that several slices claim is the first one's.
CREATE VIEW numbered_slice AS
SELECT number, id, ts, dur FROM exported QUALIFY id = min(id) OVER (PARTITION BY number);

CREATE VIEW link AS
WITH listed AS (
  SELECT
    id, link_primary, _items(link_launch) AS launch_number, _items(link_submit) AS submit_number,
    _items(link_method) AS method, _items(link_evidence) AS evidence
  FROM exported
)
SELECT
  launch.id AS launch_id, listed.id AS stage_id, submit.id AS submit_id,
  launch.number IS NOT DISTINCT FROM link_primary AS is_primary, method, evidence
FROM listed
JOIN numbered_slice AS launch ON launch.number = launch_number
LEFT JOIN numbered_slice AS submit ON submit.number = submit_number;

CREATE VIEW wait AS
WITH waiter AS (
  SELECT
    id, ts, dur, _items(wait_signal) AS signal_number, _items(wait_via) AS via_number,
    _items(wait_primitive) AS primitive,
    _items(wait_direction) AS direction, _items(wait_method) AS method, _items(wait_evidence) AS evidence
  FROM exported
)
SELECT
  signal.id AS signal_id, waiter.id AS wait_id, via.id AS via_id, primitive, direction, method, evidence,
  CASE direction WHEN 'gpu_to_host' THEN waiter.ts WHEN 'host_to_gpu' THEN signal.ts END AS host_ts,
  CASE direction WHEN 'gpu_to_host' THEN waiter.dur WHEN 'host_to_gpu' THEN signal.dur END AS host_dur
FROM waiter
LEFT JOIN numbered_slice AS signal ON signal.number = signal_number
LEFT JOIN numbered_slice AS via ON via.number = via_number
WHERE direction IS NOT NULL;

-- A phase that has a slice shares its id.
CREATE VIEW phase AS
WITH own AS (
  SELECT exported.* REPLACE (coalesce(slice.id, exported.id) AS id)
  FROM exported
  LEFT JOIN numbered_slice AS slice ON slice.number = exported.slice
  WHERE role = 'phase'
)
SELECT
  own.id, own.name, own.kind, own.ts, own.dur, parent.id AS parent_id, _number(own.begin_seq) AS begin_seq,
  _number(own.end_seq) AS end_seq
FROM own
LEFT JOIN (SELECT number, min(id) AS id FROM own GROUP BY number) AS parent ON parent.number = own.parent
QUALIFY row_number() OVER (PARTITION BY own.id ORDER BY own.number) = 1;
