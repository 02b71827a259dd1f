-- Buffers and phases on one exact order of events, for the memory analyses.

-- A browser's clock steps by up to 100 us, so many events share a time. Their position in the file orders them.
CREATE MACRO _moment(ts, seq) AS ts::HUGEINT * 10000000000 + coalesce(seq, 0);

CREATE MACRO _before_all() AS -1e30::HUGEINT;

CREATE MACRO _after_all() AS 1e30::HUGEINT;

-- A phase holds the moments from `begins` up to, but not including, `ends`.
CREATE TABLE _memory_phase AS
SELECT
  id, name, kind, ts, parent_id, end_seq,
  _moment(ts, begin_seq) AS begins,
  CASE WHEN dur < 0 THEN _after_all() ELSE _moment(ts + dur, end_seq) END AS ends
FROM phase;

-- The innermost runs, steps or frames. Where merged files each mark them, those of the recording count.
CREATE TABLE _memory_run AS
WITH repeated AS (
  SELECT * FROM _memory_phase WHERE kind IN ('run', 'step', 'frame')
)
SELECT *
FROM repeated
WHERE NOT EXISTS (SELECT 1 FROM repeated AS inner_run WHERE inner_run.parent_id = repeated.id)
QUALIFY (end_seq IS NOT NULL) = bool_or(end_seq IS NOT NULL) OVER ();

-- The rounds in which a leak would grow: the runs, or where none are marked the guessed steps. Each lasts until the next.
-- when: _memory_run
CREATE VIEW _memory_round AS
SELECT kind, begins, coalesce(lead(begins) OVER in_order, ends) AS ends, row_number() OVER in_order AS number
FROM _memory_run
WINDOW in_order AS (ORDER BY begins);

-- With no steps to guess, a round ends with each submit that carries the same work as the last one, if most do. Loading
-- repeats itself too, but does not go on to the end. In a memory snapshot it ends with an optimizer's step.
-- when: gpu_buffer
CREATE TABLE _memory_round AS
WITH carried AS (
  SELECT submit.ts, submit.seq, list(DISTINCT stage.name ORDER BY stage.name) AS names
  FROM gpu_submit AS submit
  JOIN correlation_edge ON submit_id = submit.id
  JOIN gpu_render_stage AS stage ON stage.id = stage_id AND stage.kind IN ('compute', 'render')
  GROUP BY submit.ts, submit.seq
),
alike AS (
  SELECT _moment(ts, seq) AS ends FROM carried QUALIFY names = arg_max(names, _moment(ts, seq)) OVER ()
),
round AS (
  SELECT _moment(ts, 0) AS begins, _moment(coalesce(lead(ts) OVER (ORDER BY ts), end_ts), 0) AS ends FROM _guessed_step
  UNION ALL
  SELECT lag(ends) OVER (ORDER BY ends) AS begins, ends
  FROM alike
  QUALIFY begins IS NOT NULL AND count(*) OVER () >= greatest(6, (SELECT count(*) FROM carried) / 2)
    AND NOT EXISTS (SELECT 1 FROM _guessed_step)
  UNION ALL
  SELECT lag(ends) OVER (ORDER BY ends) AS begins, ends
  FROM _memory_phase
  WHERE prefix(name, 'Optimizer.step#') AND NOT EXISTS (SELECT 1 FROM _guessed_step)
  QUALIFY begins IS NOT NULL
)
SELECT 'step' AS kind, *, row_number() OVER (ORDER BY begins) AS number FROM round;

CREATE VIEW _memory_round AS
SELECT 'step' AS kind, 0::HUGEINT AS begins, 0::HUGEINT AS ends, 0::BIGINT AS number WHERE false;

-- WebGPU's GPUBufferUsage, from the lowest bit up.
CREATE MACRO _buffer_flag_names() AS
['MAP_READ', 'MAP_WRITE', 'COPY_SRC', 'COPY_DST', 'INDEX', 'VERTEX', 'UNIFORM', 'STORAGE', 'INDIRECT', 'QUERY_RESOLVE'];

CREATE MACRO _buffer_flags(names) AS
list_sum(list_transform(names, lambda flag: 1 << (list_position(_buffer_flag_names(), flag) - 1)))::BIGINT;

CREATE MACRO _usage_names(kind, usage) AS CASE WHEN usage IS NOT NULL THEN array_to_string(list_filter(
  CASE kind
    WHEN 'texture' THEN
      ['COPY_SRC', 'COPY_DST', 'TEXTURE_BINDING', 'STORAGE_BINDING', 'RENDER_ATTACHMENT', 'TRANSIENT_ATTACHMENT']
    ELSE _buffer_flag_names()
  END,
  lambda name, position: (usage >> (position - 1)) & 1 = 1
), ' ') END;

-- No trace says what a buffer is for, so its role is told from its usage and from when it was made. One without a stack
-- takes the location of a similar buffer, as the recorder stops taking stacks for repeated calls.
CREATE TABLE _buffer AS
WITH timed AS (
  SELECT
    * REPLACE (CASE WHEN stack IS NOT NULL OR usage IS NULL THEN location
      ELSE mode(location) OVER (PARTITION BY kind, size, usage, label) END AS location),
    coalesce(label, op, extent || ' ' || format) AS made_by,
    coalesce(_moment(create_ts, create_seq), _before_all()) AS made,
    _moment(destroy_ts, destroy_seq) AS freed,
    kind = 'buffer' AND usage & _buffer_flags(['STORAGE']) <> 0 AS is_storage
  FROM gpu_buffer
),
session_so_far AS (
  SELECT begins, max(ends) OVER (ORDER BY begins) AS ends FROM _memory_phase WHERE kind = 'session'
),
-- A session phase that holds runs covers more than the session's creation, so it does not mark weights.
creation AS (
  SELECT * FROM session_so_far AS session
  WHERE NOT EXISTS (SELECT 1 FROM _memory_run AS run WHERE run.begins BETWEEN session.begins AND session.ends - 1)
)
SELECT timed.*, CASE WHEN made < creation.ends THEN creation.begins END AS session, CASE
  WHEN timed.kind = 'texture' THEN 'textures'
  WHEN usage & _buffer_flags(['MAP_READ', 'MAP_WRITE']) <> 0 THEN 'staging'
  WHEN timed.kind = 'memory' OR (timed.kind = 'buffer' AND is_storage IS NOT true) THEN 'other'
  WHEN made < creation.ends OR made < (SELECT min(begins) FROM _memory_run) THEN 'weights'
  WHEN EXISTS (SELECT 1 FROM _memory_run) THEN 'intermediates'
  ELSE 'storage'
END AS role
FROM timed
ASOF LEFT JOIN creation ON creation.begins <= made;

CREATE VIEW _buffer_change AS
SELECT made AS moment, create_ts AS ts, size AS bytes, true AS is_new, id, size, usage, kind, role, is_storage
FROM _buffer
UNION ALL
SELECT freed, destroy_ts, -size, false, id, size, usage, kind, role, is_storage FROM _buffer WHERE freed IS NOT NULL;

-- `bytes` is the change from the GPU's level before.
CREATE VIEW _pool AS
SELECT
  gpu_id, reserved_bytes, coalesce(_moment(ts, seq), _before_all()) AS moment,
  reserved_bytes::HUGEINT - lag(reserved_bytes, 1, 0) OVER (PARTITION BY gpu_id ORDER BY ts NULLS FIRST, seq) AS bytes
FROM gpu_pool;
