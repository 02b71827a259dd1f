-- What an export says about the trace as a whole: attributes that each hold a JSON array.

CREATE TABLE exported_record AS
SELECT key, unnest(TRY_CAST(TRY_CAST(string_value AS JSON) AS JSON[])) AS record
FROM (SELECT * FROM trace_attribute QUALIFY row_number() OVER (PARTITION BY key ORDER BY id) = 1);

CREATE VIEW queue AS
WITH listed AS (
  SELECT unnest(from_json(record, '{"id": "BIGINT", "name": "VARCHAR", "kind": "VARCHAR", "gpu_id": "BIGINT"}'))
  FROM exported_record
  WHERE key = 'tpext.queues'
),
owner AS (
  SELECT queue_id, CASE WHEN min(upid) = max(upid) THEN min(upid) END AS upid
  FROM stage
  LEFT JOIN (SELECT id, upid FROM stage_pid JOIN process_by_pid USING (pid)) AS process USING (id)
  GROUP BY queue_id
)
SELECT listed.*, owner.upid, gpu.ugpu
FROM listed
LEFT JOIN owner ON owner.queue_id = listed.id
LEFT JOIN gpu ON gpu.gpu = listed.gpu_id
QUALIFY row_number() OVER (PARTITION BY listed.id ORDER BY gpu.ugpu) = 1;

CREATE VIEW clock AS
SELECT 'settled' AS policy, unnest(from_json(record, '{
  "id": "BIGINT", "domain": "VARCHAR", "lower_ns": "BIGINT", "upper_ns": "BIGINT", "resolution_ns": "BIGINT",
  "method": "VARCHAR", "status": "VARCHAR"
}'))
FROM exported_record
WHERE key = 'tpext.clocks';

CREATE VIEW capability AS
SELECT
  record ->> 'name' AS name,
  name <> 'buffers' AND (record ->> 'recorded') = 'true' AS recorded,
  CASE name
    WHEN 'buffers' THEN 'an export keeps only their total; load the trace that it was made from'
    ELSE record ->> 'note'
  END AS note
FROM exported_record
WHERE key = 'tpext.capabilities';

CREATE VIEW stats__exported AS
SELECT record ->> 'name' AS name, _number(record ->> 'value') AS value FROM exported_record WHERE key = 'tpext.losses';
