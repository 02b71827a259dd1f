-- kind: concrete
-- effort: edit
-- when: _communication_name
-- assume kept = 0.1 (0.02 to 0.3): the share that nothing can hide, as of the last gradients
-- summary: Gradients are reduced while the GPU does nothing else. Reduce them in buckets during the backward pass, as
--   DistributedDataParallel and FSDP do, or pass async_op=True and wait before the optimizer's step.
-- evidence: {count:collective} took {dur}, mostly with no compute beside them; beside the backward pass, {effect}
-- assumes: the collectives run beside the backward pass, or any compute where the trace shows none, and that neither
--   needs their results nor slows down; a share of {kept} stays exposed
-- unchanged: no all-reduce or reduce-scatter runs alone, but those that the forward pass needs too; a target names others
-- risk: a race, if the work beside a collective reads its result
-- next: communication
--
-- A trace does not show who needs a result. A reduction that also runs before the backward pass is taken for one of
-- activations, which the next kernel needs. One that compute already hides by a fifth is taken to be overlapped.
WITH backward AS (
  SELECT step.number, min(slice.ts) AS ts, max(slice.ts + slice.dur) AS end_ts
  FROM (SELECT ts, dur FROM _unsorted_slice WHERE name IN (SELECT name FROM _backward_name)) AS slice
  ASOF JOIN _iteration AS step ON step.ts <= slice.ts
  GROUP BY step.number
),
asked AS (
  SELECT stage.id, stage.name, ugpu AS lane, stage.ts, stage.ts + stage.dur AS end_ts, stage.dur,
    coalesce(call.ts, stage.ts) AS asked_ts, stage.name IN (SELECT name FROM _communication_name) AS talks
  FROM _unsorted_stage AS stage
  JOIN _queue AS queue ON queue.id = stage.queue_id
  LEFT JOIN (SELECT * FROM _unsorted_link WHERE is_primary) AS link ON stage_id = stage.id
  LEFT JOIN _host_call AS call ON call.id = launch_id
  WHERE stage.dur > 0 AND stage.kind IS DISTINCT FROM 'copy'
),
work AS MATERIALIZED (
  SELECT asked.*, step.number, asked_ts < backward.ts AS is_forward, asked_ts > backward.end_ts AS is_after
  FROM asked
  ASOF JOIN _iteration AS step ON step.ts <= asked_ts
  LEFT JOIN backward ON backward.number = step.number
),
compute AS (SELECT * FROM work WHERE talks IS NOT true),
busy AS (SELECT * FROM _union_of('compute')),
collective AS (SELECT * FROM work WHERE talks),
exposed AS (
  SELECT
    id, lane, number, own.dur, own.dur - hidden.dur AS alone_dur,
    regexp_matches(coalesce(stated.name, own.name), '(?i)all_?reduce|reduce_?scatter|device_reduce')
      AND sum(CASE WHEN is_forward THEN own.dur ELSE 0 END) OVER alike < 0.2 * sum(own.dur) OVER alike
      AND sum(hidden.dur) OVER alike < 0.2 * sum(own.dur) OVER alike AND is_forward IS NOT true AS is_usual
  FROM collective AS own
  JOIN _covered('collective', 'busy') AS hidden USING (id)
  LEFT JOIN gpu_collective AS stated USING (id)
  WINDOW alike AS (PARTITION BY lane, process_group, group_ranks, coalesce(stated.name, own.name))
),
room AS (
  SELECT lane, number, sum(dur) AS room_dur FROM compute WHERE (is_forward OR is_after) IS NOT true GROUP BY lane, number
)
SELECT 'resize' AS edit, id, is_usual,
  1 - alone_dur / dur * least(1 - $kept, room_dur / sum(alone_dur) OVER (PARTITION BY lane, number, is_usual)) AS scale
FROM exposed
JOIN room USING (lane, number)
WHERE alone_dur > 0;

-- With no backward pass, nothing says that these are gradients.
SELECT count(*) AS backward_names FROM _backward_name HAVING count(*) > 0;
