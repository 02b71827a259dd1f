-- Track descriptors. The first for a uuid wins; a repeat may fill in a name, or rename a track that never merges.

CREATE TABLE first_descriptor AS
SELECT * REPLACE (
  CASE sibling_merge_behavior
    WHEN 2 THEN last_value(coalesce(name, static_name, atrace_name) IGNORE NULLS) OVER whole
    ELSE first_value(coalesce(name, static_name, atrace_name) IGNORE NULLS) OVER whole
  END AS name,
  nullif(parent_uuid, 0) AS parent_uuid
)
FROM track_descriptor
WHERE uuid IS NOT NULL
WINDOW whole AS (PARTITION BY uuid ORDER BY packet ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
QUALIFY row_number() OVER whole = 1;

CREATE VIEW own_ids AS
SELECT *, coalesce(thread_pid, process_pid) AS own_pid, _chrome_tid(thread_pid, thread_tid, is_sandboxed_tid) AS own_tid
FROM first_descriptor;

-- A process in a pid namespace writes the ids that it sees; the process tree has the real ones.
-- when: tree_nspid
CREATE TABLE descriptor AS
WITH inner_pid AS (
  SELECT process.pid AS real_pid, arg_max(ns.value, ns.id) AS pid
  FROM tree_process AS process
  JOIN tree_nspid AS ns ON ns.parent = process.id
  GROUP BY 1
),
inner_tid AS (
  SELECT thread.tgid AS real_pid, thread.tid AS real_tid, arg_max(ns.value, ns.id) AS tid
  FROM tree_thread AS thread JOIN tree_nstid AS ns ON ns.parent = thread.id GROUP BY 1, 2
  UNION SELECT real_pid, real_pid, pid FROM inner_pid
)
SELECT
  own_ids.*, coalesce(inner_pid.real_pid, own_pid) AS pid, coalesce(real_tid, own_tid) AS tid,
  coalesce(disallow_merging_with_system_tracks, 0) <> 0 AS is_separate
FROM own_ids
LEFT JOIN inner_pid ON inner_pid.real_pid = trusted_pid AND inner_pid.pid = own_pid
LEFT JOIN inner_tid ON inner_tid.real_pid = trusted_pid AND inner_tid.tid = thread_tid
QUALIFY row_number() OVER (PARTITION BY uuid ORDER BY real_tid) = 1;

CREATE VIEW descriptor AS
SELECT *, own_pid AS pid, own_tid AS tid, coalesce(disallow_merging_with_system_tracks, 0) <> 0 AS is_separate
FROM own_ids;

-- A track belongs to the thread or process of its nearest ancestor that has one. Walking down from the
-- roots never reaches a track in a loop or under a missing parent; those become roots themselves.
CREATE TABLE descriptor_scope AS
WITH RECURSIVE node AS MATERIALIZED (
  SELECT descriptor.uuid, descriptor.parent_uuid, thread.utid, coalesce(thread.upid, process.upid) AS upid
  FROM descriptor
  LEFT JOIN thread_row AS thread ON thread.uuid = descriptor.uuid
  LEFT JOIN process_row AS process ON process.uuid = descriptor.uuid
),
walk AS (
  SELECT uuid, utid, upid, []::BIGINT[] AS ancestors FROM node WHERE parent_uuid IS NULL
  UNION ALL
  SELECT
    node.uuid, CASE WHEN node.upid IS NULL THEN walk.utid ELSE node.utid END, coalesce(node.upid, walk.upid),
    list_append(ancestors, walk.uuid)
  FROM walk
  JOIN node ON node.parent_uuid = walk.uuid
  WHERE len(ancestors) < 99
)
SELECT
  node.uuid, coalesce(walk.utid, node.utid) AS utid, coalesce(walk.upid, node.upid) AS upid,
  walk.ancestors, node.upid IS NOT NULL AS is_root, walk.uuid IS NULL AS is_broken
FROM node
LEFT JOIN walk ON walk.uuid = node.uuid;

-- Each uuid in use. One that was never described is a global track, and one with no name takes its first event's.
CREATE TABLE described_track AS
WITH use AS (
  SELECT
    uuid, arg_min_null(name, packet) AS event_name, position,
    nullif(arg_min(has_first_packet, packet), 0) AS has_first_packet
  FROM marking
  JOIN first_marking USING (uuid, ts)
  GROUP BY uuid, position
),
named AS (
  SELECT
    descriptor.* EXCLUDE (uuid, name), uuid, scope.utid, scope.upid, scope.ancestors, use.has_first_packet,
    coalesce(scope.is_root, false) AS is_root, parent.is_root AS is_under_root,
    coalesce(descriptor.packet, use.position) AS position,
    CASE
      WHEN counter IS NOT NULL THEN coalesce(descriptor.name, ['thread_time', 'thread_instruction_count'][counter_type])
      WHEN scope.is_root THEN descriptor.name
      WHEN uuid = 0 THEN coalesce(descriptor.name, 'Default Track')
      ELSE coalesce(descriptor.name, event_name)
    END AS name,
    CASE WHEN scope.utid IS NOT NULL THEN 'thread' WHEN scope.upid IS NOT NULL THEN 'process' ELSE 'global' END AS level
  FROM descriptor
  FULL JOIN use USING (uuid)
  LEFT JOIN descriptor_scope AS scope USING (uuid)
  LEFT JOIN descriptor_scope AS parent ON parent.uuid = descriptor.parent_uuid
)
SELECT *, counter IS NULL AND NOT is_root AND sibling_merge_behavior IS DISTINCT FROM 2 AS merges FROM named;

CREATE VIEW track_def AS
SELECT
  uuid AS key, position, utid, upid, machine AS machine_id, description, ancestors,
  counter IS NOT NULL AS is_counter,
  CASE WHEN NOT is_root AND NOT is_under_root AND ancestors IS NOT NULL THEN parent_uuid END AS parent_key,
  CASE WHEN is_root AND level = 'thread' AND NOT is_separate AND counter IS NULL THEN 'thread_execution'
    WHEN counter IS NOT NULL THEN level || '_counter_track_event'
    WHEN merges THEN level || '_merged_track_event'
    ELSE level || '_track_event'
  END AS type,
  CASE WHEN type <> 'thread_execution' THEN described_track.name END AS name,
  CASE WHEN merges THEN _key((
    utid, upid, parent_uuid, sibling_merge_behavior = 3 OR NULL,
    CASE sibling_merge_behavior
      WHEN 3 THEN coalesce('s' || sibling_merge_key, sibling_merge_key_int::VARCHAR)
      ELSE described_track.name
    END
  )) END AS group_key,
  CASE
    WHEN counter IS NOT NULL THEN coalesce(['ns', 'count'][counter_type], ['ns', 'count', 'bytes'][counter_unit],
      counter_unit_name)
  END AS unit,
  false AS is_kept, NULL::BIGINT AS gpu_id, NULL::BIGINT AS family
FROM described_track
UNION ALL BY NAME
SELECT key, 'thread_execution' AS type, utid, upid, machine AS machine_id, since AS position
FROM thread_row
WHERE key IS DISTINCT FROM uuid;

CREATE VIEW arg__track AS
SELECT 'track' AS owner, id AS owner_id, generate_subscripts(args, 1) AS position, unnest(args, recursive := true)
FROM (
  SELECT track.id, list_filter([
    {'key': 'source', 'string_value': 'descriptor', 'int_value': NULL, 'value_type': 'string'},
    {'key': 'trace_id', 'string_value': NULL, 'int_value': uuid, 'value_type': 'int'},
    {'key': 'is_root_in_scope', 'string_value': NULL, 'int_value': (is_root OR uuid = 0)::BIGINT, 'value_type': 'bool'},
    {'key': 'has_first_packet_on_sequence', 'string_value': NULL,
      'int_value': CASE WHEN uuid <> 0 THEN has_first_packet END, 'value_type': 'bool'},
    {'key': 'child_ordering', 'string_value': ['lexicographic', 'chronological', 'explicit'][child_ordering],
      'int_value': NULL, 'value_type': 'string'},
    {'key': 'sibling_order_rank', 'string_value': NULL, 'int_value': sibling_order_rank, 'value_type': 'int'},
    {'key': 'description', 'string_value': described.description, 'int_value': NULL, 'value_type': 'string'}
  ], lambda arg: arg.string_value IS NOT NULL OR arg.int_value IS NOT NULL) AS args
  FROM described_track AS described
  JOIN track_row AS track ON track.key = described.uuid
  WHERE track.type <> 'thread_execution'
);

CREATE VIEW stats__descriptors AS
SELECT 'tpext_track_parent_broken' AS name, count(*) AS value FROM descriptor_scope WHERE is_broken
UNION ALL
SELECT 'track_descriptor_conflicting_reservation', count(*)
FROM track_descriptor AS later
JOIN first_descriptor AS first USING (uuid)
WHERE (nullif(later.parent_uuid, 0), later.process_pid, later.thread_pid, later.thread_tid, later.counter)
  IS DISTINCT FROM (first.parent_uuid, first.process_pid, first.thread_pid, first.thread_tid, first.counter);

CREATE VIEW marking AS
SELECT uuid, ts, packet, name, has_first_packet FROM event WHERE type IN (1, 2, 3) OR phase IS NOT NULL;

-- A table, so that DuckDB knows it for the small side of its join.
CREATE TABLE first_marking AS
SELECT uuid, min(ts) AS ts, min(packet) AS position FROM marking GROUP BY uuid;
