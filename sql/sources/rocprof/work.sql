-- rocprofv3's Perfetto output, for ../mixins/stream_work/. Its kernels and copies are track events, which share the
-- annotation `corr_id` with their calls.

-- Some versions give a thread other than the main one a plain track, named `THREAD 1 (TID)`.
CREATE VIEW own_ids AS
WITH named AS (
  SELECT
    own.*, parent.process_pid AS parent_pid,
    CASE WHEN parent_pid IS NOT NULL
      THEN try_cast(regexp_extract(own.name, '^THREAD \d+ \((\d+)\)$', 1) AS BIGINT) END AS named_tid
  FROM first_descriptor AS own
  LEFT JOIN first_descriptor AS parent ON parent.uuid = own.parent_uuid
)
SELECT
  * EXCLUDE (parent_pid, named_tid),
  coalesce(thread_pid, process_pid, CASE WHEN named_tid IS NOT NULL THEN parent_pid END) AS own_pid,
  coalesce(thread_tid, named_tid) AS own_tid
FROM named;

-- An agent is a number, or text like `GPU-0`. Two kernels that overlap on a track swap their ends, so the length is
-- the annotated one.
CREATE TABLE traced AS
WITH numbered AS (
  SELECT packet, lower(key[len('debug.') + 1:]) AS key,
    coalesce(int_value, try_cast(regexp_extract(string_value, '\d+$') AS BIGINT)) AS value
  FROM annotation_value
),
known AS (
  SELECT * FROM numbered PIVOT (
    max(value) FOR key IN ('corr_id', 'delta_ns', 'agent', 'src_agent', 'dst_agent', 'queue', 'stream_id', 'copy_bytes')
    GROUP BY packet
  )
)
SELECT
  slice.id, ts, CASE WHEN _is_duration(delta_ns) THEN delta_ns ELSE slice_dur END AS dur, name, copy_bytes AS bytes,
  CASE category WHEN 'kernel_dispatch' THEN 'compute' WHEN 'memory_copy' THEN 'copy' ELSE 'call' END AS kind,
  coalesce(thread.upid, described.upid, 0) AS process, nullif(corr_id, 0) AS correlation, track AS tid,
  coalesce(thread.utid, described.utid) AS utid, stream_id, category,
  coalesce(agent, CASE WHEN suffix(name, 'TO_HOST') THEN src_agent ELSE dst_agent END, 0) AS device,
  coalesce(stream_id, known.queue, -1) AS stream
FROM nested AS slice
LEFT JOIN known ON known.packet = slice.id
LEFT JOIN thread_row AS thread ON thread.key = slice.track
LEFT JOIN descriptor_scope AS described ON described.uuid = slice.track
WHERE depth IS NOT NULL AND category IN ('kernel_dispatch', 'memory_copy', 'hip_api', 'hsa_api')
  AND (slice_dur >= 0 OR _is_duration(delta_ns));

-- Work bears the id of the innermost traced call. Under `--sys-trace` that is an HSA call inside the program's HIP call.
CREATE TABLE inner_call AS
WITH placed AS (
  SELECT *, arg_max({correlation: correlation, end_ts: ts + dur}, CASE category WHEN 'hip_api' THEN ts + dur END)
    OVER (PARTITION BY tid ORDER BY ts) AS hip
  FROM traced
  WHERE kind = 'call' AND correlation IS NOT NULL
)
SELECT process, correlation, min(hip.correlation) AS hip_correlation
FROM placed
WHERE category = 'hsa_api' AND ts + dur <= hip.end_ts AND correlation <> hip.correlation
GROUP BY process, correlation;

CREATE VIEW activity AS
SELECT traced.* EXCLUDE (category) REPLACE (coalesce(hip_correlation, correlation) AS correlation)
FROM traced
LEFT JOIN inner_call USING (process, correlation)
WHERE category <> 'hsa_api' OR hip_correlation IS NULL;

CREATE VIEW gpu_seen__work AS
SELECT DISTINCT NULL::BIGINT AS machine, device AS gpu_id, 0 AS position FROM work;

CREATE VIEW launch AS
SELECT id, ts, dur, name, 'hip' AS api, utid FROM launcher;

CREATE VIEW api_stream AS
SELECT id AS queue_id, process, gpu_id AS device, NULL::VARCHAR AS mode FROM queue;

CREATE VIEW phase__ranges AS
SELECT * FROM range_step;

CREATE VIEW capability AS
WITH found AS (
  SELECT EXISTS (SELECT 1 FROM work) AS has_work, EXISTS (SELECT 1 FROM call) AS has_calls,
    EXISTS (SELECT 1 FROM phase) AS has_steps
)
SELECT unnest([
  {name: 'stages', recorded: has_work, note: CASE WHEN NOT has_work THEN 'record with `rocprofv3 --runtime-trace`' END},
  {name: 'launches', recorded: has_calls,
    note: CASE WHEN NOT has_calls THEN 'record with `rocprofv3 --runtime-trace`' END},
  {name: 'submits', recorded: false, note: 'HIP has no separate submit; the end of the launch stands for it'},
  {name: 'gpu_waits', recorded: false,
    note: 'rocprofv3 does not say what a stream waits for; only long waits are guessed'},
  {name: 'host_waits', recorded: has_calls, note: CASE WHEN has_calls
    THEN 'told by the names of calls, with their streams guessed' ELSE 'record with `rocprofv3 --runtime-trace`' END},
  {name: 'phases', recorded: has_steps, note: CASE WHEN NOT has_steps THEN
    'put each iteration in a ROCTx range with a name like `step 3`' END}
], recursive := true)
FROM found;
