-- What an export says about the trace as a whole: attributes that each hold a JSON array.

CREATE TABLE exported_record AS
SELECT key, unnest(TRY_CAST(TRY_CAST(string_value AS JSON) AS JSON[])) AS record
FROM (SELECT * FROM trace_attribute QUALIFY row_number() OVER (PARTITION BY key ORDER BY id) = 1);

-- local: info_id
CREATE TABLE gpu AS
WITH listed AS (
  SELECT row_number() OVER () AS position, unnest(from_json(record, '{
    "gpu": "BIGINT", "name": "VARCHAR", "vendor": "VARCHAR", "model": "VARCHAR", "architecture": "VARCHAR"
  }'))
  FROM exported_record
  WHERE key = 'tpext.gpus'
),
known AS (
  SELECT DISTINCT ON (gpu) *
  FROM (SELECT * FROM listed UNION ALL BY NAME SELECT DISTINCT gpu_id AS gpu FROM gpu_seen)
  ORDER BY gpu, position
)
SELECT row_number() OVER (ORDER BY gpu) - 1 AS ugpu, 0 AS machine_id, NULL::BIGINT AS info_id, * EXCLUDE (position)
FROM known;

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
  (record ->> 'recorded') = 'true' AND (name <> 'buffers' OR has_buffers) AS recorded,
  CASE
    WHEN name = 'buffers' AND NOT has_buffers THEN 'this export holds none; load the trace that it was made from'
    ELSE record ->> 'note'
  END AS note
FROM exported_record
CROSS JOIN (SELECT count(*) > 0 AS has_buffers FROM exported_record WHERE prefix(key, 'tpext.buffers.'))
WHERE key = 'tpext.capabilities';

CREATE VIEW stats__exported AS
SELECT record ->> 'name' AS name, _number(record ->> 'value') AS value FROM exported_record WHERE key = 'tpext.losses';

CREATE VIEW origin AS
SELECT unnest(from_json(record, '{"rank": "BIGINT", "world_size": "BIGINT", "host": "VARCHAR"}'))
FROM exported_record
WHERE key = 'tpext.origin'
LIMIT 1;

CREATE VIEW extent__exported AS
SELECT _number(record ->> 'ts') AS ts FROM exported_record WHERE key = 'tpext.bounds' AND _is_time(ts);

CREATE VIEW metadata__exported AS
SELECT unnest(from_json(record, '{"name": "VARCHAR", "key_type": "VARCHAR", "int_value": "BIGINT", "str_value": "VARCHAR"}'))
FROM exported_record
WHERE key = 'tpext.metadata';

CREATE VIEW error AS
WITH listed AS (
  SELECT unnest(from_json(record, '{
    "ts": "BIGINT", "kind": "VARCHAR", "message": "VARCHAR", "bytes": "BIGINT", "location": "VARCHAR",
    "gpu_id": "BIGINT", "seq": "BIGINT", "free_bytes": "BIGINT"
  }'))
  FROM exported_record
  WHERE key = 'tpext.errors'
)
SELECT * FROM listed WHERE _is_time(ts);

CREATE VIEW pool AS
WITH listed AS (
  SELECT unnest(from_json(record, '{"ts": "BIGINT", "seq": "BIGINT", "gpu_id": "BIGINT", "reserved_bytes": "BIGINT"}'))
  FROM exported_record
  WHERE key = 'tpext.pool'
)
SELECT * FROM listed WHERE _is_time(coalesce(ts, 0));

CREATE VIEW buffer AS
WITH listed AS (
  SELECT unnest(from_json(record, '{
    "id": "UINTEGER", "size": "BIGINT", "usage": "BIGINT", "label": "VARCHAR", "create_ts": "BIGINT",
    "destroy_ts": "BIGINT", "kind": "VARCHAR", "op": "VARCHAR", "gpu_id": "BIGINT", "freed_by": "VARCHAR",
    "last_bind_ts": "BIGINT", "create_seq": "BIGINT", "last_bind_seq": "BIGINT", "destroy_seq": "BIGINT",
    "location": "VARCHAR", "stack": "VARCHAR", "format": "VARCHAR", "extent": "VARCHAR"
  }'))
  FROM exported_record
  WHERE prefix(key, 'tpext.buffers.')
)
SELECT *
FROM listed
WHERE id IS NOT NULL
  AND _is_time(coalesce(create_ts, 0)) AND _is_time(coalesce(destroy_ts, 0)) AND _is_time(coalesce(last_bind_ts, 0));
