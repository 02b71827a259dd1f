-- onnxruntime's storage buffer cache, replayed. docs/methods/memory.md explains the modes and the method.

-- The usage flags that give a storage buffer away as onnxruntime's: those of its default bundle (JSEP), and those
-- of its WebGPU provider.
CREATE MACRO _jsep_usage() AS _buffer_flags(['STORAGE', 'COPY_SRC', 'COPY_DST']);

CREATE MACRO _provider_usage() AS _buffer_flags(['STORAGE', 'COPY_SRC', 'COPY_DST', 'INDIRECT']);

-- The `bucket` mode rounds a request up to one of these sizes, and keeps this many free buffers of each.
CREATE VIEW _bucket AS
SELECT size::BIGINT AS size, kept
FROM (VALUES
  (64, 250), (128, 200), (256, 200), (512, 200), (2048, 230), (4096, 200), (8192, 50), (16384, 50), (32768, 50),
  (65536, 50), (131072, 50), (262144, 50), (524288, 50), (1048576, 50), (2097152, 30), (4194304, 20),
  (8388608, 10), (12582912, 10), (16777216, 10), (26214400, 15), (33554432, 22), (44236800, 2), (58982400, 6),
  (67108864, 6), (134217728, 6), (167772160, 6)
) AS bucket(size, kept);

-- The buffers that pass through the cache, which labels none. Under `lazyRelease` each is one request. One that is
-- destroyed straight after a submit was released since the submit before; any other was destroyed on release.
CREATE TABLE _cache_request AS
WITH submit AS (
  SELECT _moment(ts, seq) AS moment, lag(_moment(ts, seq)) OVER (ORDER BY ts, seq) AS previous FROM gpu_submit
),
other_change AS (
  SELECT moment FROM _buffer_change WHERE is_new OR role = 'staging'
),
request AS (
  SELECT
    id, size, usage, made, freed, greatest(_moment(last_bind_ts, last_bind_seq), made) AS last_use,
    CASE WHEN freed_by = 'call' THEN freed END AS destroyed
  FROM _buffer
  WHERE is_storage AND role = 'intermediates' AND label IS NULL
)
SELECT
  request.*, coalesce(bucket.size, request.size) AS bucket_size, coalesce(bucket.kept, 0) AS kept,
  coalesce(submit.moment > greatest(last_use, other_change.moment), false) AS awaited_submit,
  CASE WHEN awaited_submit THEN submit.moment ELSE destroyed END AS flushed,
  CASE WHEN awaited_submit THEN greatest(submit.previous, last_use) ELSE destroyed END AS released_after,
  last_use > coalesce(submit.previous, _before_all()) AS is_busy_until_flush,
  destroyed IS NOT NULL AND last_use > greatest(submit.moment, made) AS is_destroyed_unsubmitted
FROM request
ASOF LEFT JOIN submit ON submit.moment <= destroyed
ASOF LEFT JOIN other_change ON other_change.moment < destroyed
ASOF LEFT JOIN _bucket AS bucket ON bucket.size >= request.size;

-- The mode that the recording behaves like, whatever was asked for. `simple` destroys nothing in a run, and
-- `bucket` only what overflows a free list. NULL if the page is not onnxruntime's, or marks no runs.
CREATE TABLE _cache_behaviour AS
WITH counted AS (
  SELECT *, sum(step) OVER (PARTITION BY size ORDER BY moment) AS alive_after
  FROM (
    SELECT size, kept, bucket_size, made AS moment, 1 AS step FROM _cache_request
    UNION ALL
    SELECT size, kept, bucket_size, destroyed, -1 FROM _cache_request WHERE destroyed IS NOT NULL
  )
),
destroyed_in_run AS (
  SELECT counted.*
  FROM counted
  ASOF JOIN _memory_run AS run ON run.begins <= moment
  WHERE step = -1 AND moment < run.ends
)
SELECT CASE
  WHEN NOT coalesce(bool_or(usage IN (_jsep_usage(), _provider_usage())), false) THEN NULL
  WHEN bool_or(is_destroyed_unsubmitted) THEN 'disabled'
  WHEN bool_and(size = bucket_size OR is_rearranged) AND NOT EXISTS (SELECT 1 FROM destroyed_in_run WHERE alive_after < kept) THEN
    CASE WHEN bool_or(usage = _provider_usage()) THEN 'bucket' ELSE 'jsep' END
  WHEN NOT bool_or(usage = _provider_usage()) THEN NULL
  WHEN EXISTS (SELECT 1 FROM destroyed_in_run) THEN 'lazyRelease'
  ELSE 'simple'
END AS mode
FROM (
  -- The first run may rearrange weights, which keep their own size in every mode.
  SELECT *, made < (SELECT min(ends) FROM _memory_run) AND size IN (
    SELECT size FROM _buffer WHERE role = 'weights' AND freed < (SELECT min(ends) FROM _memory_run)
  ) AS is_rearranged
  FROM _cache_request
);

-- What each caching mode is asked to do with the buffers of each size. `simple` takes a buffer back at the next
-- submit. `bucket` does so at once, but since 1.31 only if no unsubmitted command uses it.
CREATE MACRO _cache_steps(waits_for_submit) AS TABLE
WITH request AS (
  SELECT 'simple' AS mode, size, 1 << 30 AS kept, made, flushed, flushed AS released FROM _cache_request
  UNION ALL
  SELECT 'bucket', bucket_size, kept, made, flushed,
    CASE WHEN waits_for_submit AND is_busy_until_flush THEN flushed ELSE released_after END
  FROM _cache_request
)
SELECT mode, size, kept, made AS moment, 0 AS action FROM request
UNION ALL
SELECT mode, size, kept, released, 1 FROM request WHERE flushed IS NOT NULL
UNION ALL
SELECT DISTINCT mode, size, kept, flushed, 2 FROM request WHERE flushed IS NOT NULL;

-- The buffers that each mode creates (1) and destroys (-n). Action 0 takes a free buffer or creates one. Action 1
-- gives one back, to the free list if that has room, else to wait. Action 2, a submit, moves the waiting buffers to
-- the free list and destroys those that do not fit.
CREATE MACRO _cache_changes(waits_for_submit) AS TABLE
WITH pool AS (
  SELECT
    mode, size, kept, list(action ORDER BY moment, action) AS actions, list(moment ORDER BY moment, action) AS moments
  FROM _cache_steps(waits_for_submit)
  WHERE kept > 0
  GROUP BY ALL
),
folded AS (
  SELECT mode, size, moments, list_reduce(actions, lambda state, action, step: CASE
    WHEN action = 0 AND state.free > 0 THEN struct_update(state, free := state.free - 1)
    WHEN action = 0 THEN struct_update(state, changes := list_append(state.changes, [step, 1]))
    WHEN action = 1 AND state.free < kept THEN struct_update(state, free := state.free + 1)
    WHEN action = 1 THEN struct_update(state, waiting := state.waiting + 1)
    WHEN state.free + state.waiting <= kept THEN struct_update(state, free := state.free + state.waiting, waiting := 0)
    ELSE {'free': kept, 'waiting': 0, 'changes': list_append(state.changes, [step, kept - state.free - state.waiting])}
  END, {'free': 0, 'waiting': 0, 'changes': []::BIGINT[][]}) AS state
  FROM pool
)
SELECT
  mode, size, unnest(list_transform(state.changes, lambda change: {'moment': moments[change[1]], 'buffers': change[2]}),
    recursive := true)
FROM folded
UNION ALL
-- Above the largest bucket nothing is kept, and `lazyRelease` is the recording itself.
SELECT mode, size, unnest([made, freed]), unnest([1, -1])
FROM (
  SELECT 'bucket' AS mode, size, made, flushed AS freed FROM _cache_request WHERE kept = 0
  UNION ALL
  SELECT 'lazyRelease', size, made, freed FROM _cache_request
);

-- For each mode and run: the peak of all storage buffers, and what is allocated.
CREATE MACRO _cache_replay(waits_for_submit) AS TABLE
WITH modes(mode) AS (
  SELECT unnest(['bucket', 'simple', 'lazyRelease']) FROM _cache_behaviour WHERE mode = 'lazyRelease'
),
run AS (
  SELECT name, begins, ends, row_number() OVER (ORDER BY begins) AS number FROM _memory_run
),
change AS (
  SELECT mode, size, moment, buffers
  FROM _cache_changes(waits_for_submit)
  JOIN modes USING (mode)
  WHERE moment IS NOT NULL
  UNION ALL
  SELECT mode, size, moment, CASE WHEN is_new THEN 1 ELSE -1 END
  FROM _buffer_change
  CROSS JOIN modes
  WHERE is_storage AND id NOT IN (SELECT id FROM _cache_request)
  UNION ALL
  SELECT mode, 0, begins, 0 FROM run CROSS JOIN modes
),
level AS (
  SELECT *,
    sum(size * buffers) OVER (PARTITION BY mode ORDER BY moment) AS live,
    min(buffers) OVER (PARTITION BY mode, size ORDER BY moment) < 0 AS was_destroyed
  FROM change
),
by_size AS (
  SELECT
    mode, run.number, run.name, size, max(live) AS peak, count(*) FILTER (buffers > 0) AS made,
    count(*) FILTER (buffers > 0 AND was_destroyed) AS remade
  FROM level
  ASOF JOIN run ON run.begins <= moment
  WHERE moment < run.ends
  GROUP BY ALL
)
SELECT
  mode, number, name AS run, max(peak)::BIGINT AS peak_bytes, sum(made * size)::BIGINT AS new_bytes,
  sum(made)::BIGINT AS new_buffers,
  list(remade || ' x ' || size ORDER BY remade * size DESC, size) FILTER (remade > 0) AS churn
FROM by_size
GROUP BY mode, number, name;

-- The replay, with the mode to choose: of those within 5% of the lowest peak, the one that allocates least after
-- the first run. `simple` never frees, so it is ruled out while it is still growing in the last run.
CREATE MACRO _cache_choice(waits_for_submit) AS TABLE
WITH replay AS MATERIALIZED (SELECT * FROM _cache_replay(waits_for_submit)),
total AS (
  SELECT
    mode, max(peak_bytes) AS peak, coalesce(sum(new_bytes) FILTER (number > 1), 0) AS later_bytes,
    mode = 'simple' AND max(number) > 1 AND arg_max(new_bytes, number) > 0 AS keeps_growing
  FROM replay
  GROUP BY mode
),
ranked AS (
  SELECT *, row_number() OVER (
    ORDER BY keeps_growing, peak > 1.05 * (SELECT min(peak) FROM total WHERE NOT keeps_growing), later_bytes,
      mode = 'lazyRelease', peak, mode
  ) AS rank
  FROM total
)
SELECT replay.*, rank, peak AS mode_peak, later_bytes, keeps_growing FROM replay JOIN ranked USING (mode);

-- Whether a version of onnxruntime has the `bucket` rule of 1.31. NULL if that cannot be told, as for a development
-- build of 1.31, of which early ones have the old rule. On the command line 1.30 arrives as the number 1.3.
CREATE MACRO _waits_for_submit(version) AS CASE WHEN NOT regexp_matches(version, '^1\.31\b.*dev') THEN
  [TRY_CAST(regexp_extract(version, '^\d+') AS INTEGER),
    coalesce(TRY_CAST(rpad(regexp_extract(version, '^\d+\.(\d+)', 1), 2, '0') AS INTEGER), 0)] >= [1, 31]
END;

CREATE VIEW _stated_cache_rule AS
SELECT CASE WHEN count(DISTINCT _waits_for_submit(str_value)) = 1 THEN min(_waits_for_submit(str_value)) END AS waits
FROM metadata
WHERE name = 'onnxruntime_version';

-- The replay under the rule `waits`. Where that is NULL and the rules differ, the older one's `bucket` is a mode of its
-- own. `old_rank` is a mode's rank under the older rule.
CREATE MACRO _cache_answer(waits) AS TABLE
WITH since AS MATERIALIZED (SELECT * FROM _cache_choice(coalesce(waits, true))),
earlier AS MATERIALIZED (SELECT * FROM _cache_choice(coalesce(waits, false))),
differing AS (
  SELECT mode, number, peak_bytes, new_bytes FROM earlier EXCEPT SELECT mode, number, peak_bytes, new_bytes FROM since
),
both_rules AS (
  SELECT EXISTS (SELECT 1 FROM differing) AS differ
)
SELECT since.*, CASE WHEN mode <> 'bucket' OR NOT differ THEN earlier.rank END AS old_rank, differ
FROM since
JOIN earlier USING (mode, number)
CROSS JOIN both_rules
UNION ALL BY NAME
SELECT * REPLACE ('bucket before 1.31' AS mode, NULL AS rank), rank AS old_rank
FROM earlier
CROSS JOIN both_rules
WHERE differ AND mode = 'bucket';

-- What `diagnose` says about the cache. A step, so that traces without one do not pay for planning the replay.
-- when: _cache_request
CREATE TABLE _cache_finding AS
WITH total AS (
  SELECT DISTINCT mode, rank, old_rank, mode_peak, later_bytes FROM _cache_answer((SELECT waits FROM _stated_cache_rule))
),
later AS (
  SELECT
    coalesce(sum(size) FILTER (made >= first_end), 0) AS bytes,
    coalesce(sum(size) FILTER (made < last_end AND coalesce(freed >= last_end, true)), 0) AS held_bytes
  FROM _cache_request
  CROSS JOIN (SELECT min(ends) AS first_end, max(ends) AS last_end FROM _memory_run)
)
SELECT
  'cache_mode' AS finding,
  format('This page runs onnxruntime with the buffer cache lazyRelease. Set storageBufferCacheMode to {}{}.',
    best.mode, CASE WHEN old_best <> best.mode THEN ', or before 1.31 to ' || old_best ELSE '' END) AS summary,
  array_to_string(list(
    format('{} would peak at {} and allocate {} after the first run', total.mode, _bytes_text(total.mode_peak),
      _bytes_text(total.later_bytes))
    ORDER BY total.rank, total.mode
  ), '; ') AS evidence,
  'cache_modes' AS next_query
FROM total
JOIN total AS best ON best.rank = 1 AND best.mode <> 'lazyRelease'
CROSS JOIN (SELECT split_part(min(mode), ' ', 1) AS old_best FROM total WHERE old_rank = 1)
GROUP BY best.mode, old_best
UNION ALL
SELECT
  'bucket_cache',
  'onnxruntime''s buffer cache behaves like bucket, which rounds sizes up; 1.26 and 1.27 use it whatever you ask for. '
    || 'storageBufferCacheMode: ''lazyRelease'' would hold least between runs, as it keeps no free buffer. To compare the '
    || 'peaks and allocations of all modes, record with it and run cache_modes.',
  format('every storage buffer up to 160 MiB that a run made has a bucket''s size; {} were allocated after the first run, '
    || 'and {} were held after the last', _bytes_text(bytes), _bytes_text(held_bytes)),
  'memory --param split=true'
FROM _cache_behaviour
CROSS JOIN later
WHERE mode = 'bucket';

CREATE VIEW _cache_finding AS
SELECT NULL::VARCHAR AS finding WHERE false;
