-- Runtime and driver calls, their work and their operators.

CREATE VIEW operator AS
SELECT * FROM span WHERE cat IN ('cpu_op', 'Operator') AND NOT prefix(name, 'ProfilerStep#');

-- A launch's external id is its operator's, though old builds may put any number there, so the operator must also
-- enclose it.
CREATE TABLE launch_call AS
WITH launching AS (
  SELECT id, ts, dur, name, external_id FROM launcher
),
named AS (
  SELECT external_id, any_value(name) AS op, min(ts) AS op_ts, max(ts + dur) AS op_end
  FROM operator
  SEMI JOIN launching USING (external_id)
  GROUP BY external_id
  HAVING count(*) = 1
)
SELECT id, ts, dur, name, CASE WHEN ts BETWEEN op_ts AND op_end THEN op END AS op, _call_api(name) AS api
FROM launching
LEFT JOIN named USING (external_id);

CREATE VIEW launch_without_op AS
SELECT id, ts FROM launch_call WHERE op IS NULL;

-- Those that no id ties to an operator look for one on their thread. They are few, so time is cut into
-- stretches of about 1 ms, and an operator inside a stretch with none of them is not nested.
-- native: nest
CREATE TABLE operator_stack AS
SELECT id, tid AS track, ts, 2 AS kind, dur, -dur AS tie, name, true AS is_scope
FROM operator
WHERE ts >> 20 <> (ts + dur) >> 20 OR ts >> 20 IN (SELECT ts >> 20 FROM launch_without_op)
UNION ALL
SELECT id, tid, ts, 2, 0, 1, NULL, false FROM call SEMI JOIN launch_without_op USING (id);

-- when: launch_without_op
CREATE VIEW launch AS
SELECT launch_call.* REPLACE (coalesce(op, scope_name) AS op)
FROM launch_call
LEFT JOIN (SELECT id, scope_name FROM operator_stack WHERE is_scope = 0) AS enclosed USING (id);

CREATE VIEW launch AS
SELECT * FROM launch_call;

CREATE VIEW launch_thread AS
SELECT id, utid FROM launch_call JOIN thread_event USING (id);

-- when: record.shapes
CREATE VIEW operator_shape AS
SELECT id, shapes, types, arguments FROM operator SEMI JOIN launcher USING (external_id) WHERE shapes IS NOT NULL;
