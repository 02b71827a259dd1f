-- GPU hardware counters. Their descriptions are inline and global, or interned and named by each sample packet.

CREATE MACRO _unit_name(unit) AS MAP {
  1: 'bit', 2: 'Kb', 3: 'Mb', 4: 'Gb', 5: 'Tb', 6: 'Pb', 7: 'B', 8: 'KB', 9: 'MB', 10: 'GB', 11: 'TB', 12: 'PB',
  13: 'Hz', 14: 'KHz', 15: 'MHz', 16: 'GHz', 17: 'THz', 18: 'PHz', 19: 'ns', 20: 'us', 21: 'ms', 22: 's', 23: 'min',
  24: 'h',
  25: 'Vertex', 26: 'Pixel', 27: 'Triangle', 28: 'mW', 29: 'W', 30: 'kW', 31: 'J', 32: 'V', 33: 'A', 34: 'C', 35: 'F',
  36: 'K',
  37: '%', 38: 'Primitive', 39: 'Fragment', 40: 'Instruction'
}[unit];

-- `catalog` is what a sample's counter id is looked up in: NULL for the inline descriptions.
-- when: counter_spec
CREATE TABLE counter_def AS
WITH holder AS (
  SELECT 1 AS tag, id, machine, gpu_id, NULL::BIGINT AS catalog FROM counter_event
  UNION ALL
  SELECT -1, id, machine, gpu_id, _key((generation, iid)) FROM counter_set
),
listed AS (
  SELECT
    parent AS id,
    string_agg(_unit_name(value), ':' ORDER BY counter_spec_list.id) FILTER (tag = 7) AS numerator,
    string_agg(_unit_name(value), ':' ORDER BY counter_spec_list.id) FILTER (tag = 8) AS denominator,
    list(value ORDER BY counter_spec_list.id) FILTER (tag = 10) AS groups
  FROM counter_spec_list
  GROUP BY parent
)
SELECT
  spec.id, spec.packet, spec.tag, spec.parent, holder.machine, holder.catalog, coalesce(holder.gpu_id, 0) AS gpu_id,
  counter_id, name, description, groups, value_direction = 2 AS looks_forward,
  nullif(concat(numerator, '/' || denominator), '') AS unit,
  _key(('gpu counter', holder.machine, coalesce(holder.gpu_id, 0), name)) AS key
FROM counter_spec AS spec
JOIN holder ON holder.tag = spec.tag AND holder.id = spec.parent
LEFT JOIN listed ON listed.id = spec.id
WHERE counter_id IS NOT NULL AND name IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY holder.machine, holder.catalog, counter_id ORDER BY spec.id) = 1;

-- when: counter_def
CREATE VIEW track_def__gpu_counter AS
SELECT
  key, name, description, unit, gpu_id, machine AS machine_id, 'gpu_counter' AS type, true AS is_counter,
  true AS is_kept, packet + id / 1e9 AS position
FROM counter_def;

-- when: counter_def
CREATE VIEW gpu_seen__counter AS
SELECT machine, gpu_id, packet AS position FROM counter_def;

-- when: counter_def
CREATE VIEW gpu_sample AS
SELECT sample.id, event.ts, def.key, def.looks_forward, coalesce(int_value, double_value) AS value
FROM counter_sample AS sample
JOIN counter_event AS event ON event.id = sample.parent
LEFT JOIN counter_def AS def
  ON def.counter_id = sample.counter_id AND def.machine IS NOT DISTINCT FROM event.machine
  AND def.catalog IS NOT DISTINCT FROM CASE
    WHEN counter_descriptor_iid IS NOT NULL THEN _key((event.generation, counter_descriptor_iid)) END
WHERE _is_time(event.ts);

-- A value usually covers the time before its sample, so it moves to the sample before, and the last is 0.
-- when: counter_def
CREATE VIEW counter_value__gpu AS
SELECT
  ts, key AS track, id AS position,
  CASE WHEN looks_forward THEN value ELSE lead(value, 1, 0) OVER (PARTITION BY key ORDER BY ts, id) END AS value
FROM gpu_sample
WHERE key IS NOT NULL AND gpu_sample.value IS NOT NULL;

-- A counter in no group is in group 0.
-- when: counter_def
CREATE VIEW gpu_counter_group AS
WITH membership AS (
  SELECT id, unnest(groups) AS group_id, generate_subscripts(groups, 1) AS position FROM counter_def
  UNION
  SELECT def.id, named.group_id, NULL
  FROM counter_group AS named
  JOIN counter_group_member AS member ON member.parent = named.id
  JOIN counter_def AS def ON sign(def.tag) = sign(named.tag) AND def.parent = named.parent
    AND def.counter_id = member.value
  UNION
  SELECT id, 0, 0 FROM counter_def WHERE groups IS NULL
),
title AS (
  SELECT group_id, arg_min(name, id) AS name, arg_min(description, id) AS description
  FROM counter_group
  GROUP BY group_id
)
SELECT group_id, track.id AS track_id, title.name, title.description, min(membership.position) AS position
FROM membership
JOIN counter_def AS def USING (id)
JOIN track_row AS track ON track.key = def.key
LEFT JOIN title USING (group_id)
GROUP BY ALL;

-- when: counter_sample
CREATE VIEW stats__gpu_counters AS
SELECT 'gpu_counters_missing_timestamp' AS name, count(*) AS value
FROM counter_event
WHERE NOT coalesce(_is_time(ts), false) AND id IN (SELECT parent FROM counter_sample);

-- when: counter_def
CREATE VIEW stats__gpu_specs AS
SELECT 'gpu_counters_invalid_spec' AS name, count(*) AS value FROM gpu_sample WHERE key IS NULL;

-- when: counter_sample
CREATE VIEW stats__gpu_specs AS
SELECT 'gpu_counters_invalid_spec' AS name, count(*) AS value FROM counter_sample;
