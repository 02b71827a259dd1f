-- question: Which collectives, sends and receives did this trace take part in?
-- row: one stage. `circle` is who took part, where the trace states that. `mark` is its number there, or else its step
--   if no other has that name. One that `may_be_send` is a send or an all-to-all, which only the other ranks can show.
-- param collective = NULL: a regular expression for the names of work that waits for other ranks, in place of tpext's
--   rule
WITH named AS MATERIALIZED (
  SELECT name, kind, family, _communication_kind(name, family) AS manner
  FROM _kernel_name
  WHERE coalesce(regexp_matches(name, $collective::VARCHAR), class = 'collective')
),
launch AS (
  SELECT stage_id, min(launch.ts) AS launch_ts, min(thread.upid) AS launch_upid
  FROM _unsorted_link AS link
  JOIN _unsorted_launch AS launch ON launch.id = link.launch_id
  LEFT JOIN _launch_thread AS owner ON owner.id = launch.id
  LEFT JOIN thread ON thread.utid = coalesce(launch.utid, owner.utid)
  WHERE is_primary
  GROUP BY stage_id
),
own AS (
  SELECT
    stated.* EXCLUDE (id, name), stage.id AS stage, coalesce(stated.name, family) AS name, ugpu, gpu_id, stage.ts,
    stage.ts + stage.dur AS end_ts, coalesce(launch_ts, stage.ts) AS asked_ts, launch_upid AS upid,
    -- PyTorch names its collectives, but not the kernel of a batch of sends.
    coalesce(regexp_matches(stated.name, '^i?(send|recv)')
      OR manner = 'send' AND NOT regexp_matches(stated.name, '(?i)all|gather|scatter'),
      manner IN ('send', 'either') AND stated.name IS NULL AND count(stated.name) OVER () > 0, false) AS is_send,
    coalesce(manner = 'send' AND count(stated.name) OVER () = 0, false) AS may_be_send,
    min(ugpu) OVER () = max(ugpu) OVER () AS is_one_gpu
  FROM _unsorted_stage AS stage
  JOIN named ON named.name = stage.name AND named.kind IS NOT DISTINCT FROM stage.kind
  JOIN _queue AS queue ON queue.id = stage.queue_id
  LEFT JOIN gpu_collective AS stated ON stated.id = stage.id
  LEFT JOIN launch ON stage_id = stage.id
  WHERE stage.dur >= 0 AND (manner IS DISTINCT FROM 'one_sided' OR $collective::VARCHAR IS NOT NULL)
  -- Work from before the recording began is there on some ranks and not on others.
  QUALIFY launch_ts IS NOT NULL OR count(launch_ts) OVER () = 0
),
step AS (
  SELECT iteration.name, ts, iteration.end_ts, upid, count(*) OVER (PARTITION BY iteration.name) = 1 AS is_unique
  FROM _marked_iteration AS iteration
  LEFT JOIN thread USING (utid)
),
placed AS (
  SELECT
    own.*, world_size, is_unique, CASE WHEN is_one_gpu THEN rank ELSE gpu_id END AS own_rank,
    -- Hosts can be steps apart, so one process's steps say nothing of another's launches.
    CASE WHEN asked_ts < step.end_ts AND coalesce(own.upid = step.upid, true) THEN step.name END AS step,
    coalesce(peer_rank, CASE WHEN group_size = 2 THEN
      try(list_sum(regexp_extract_all(group_ranks, '\d+')::BIGINT[]) - own_rank)::BIGINT END) AS peer
  FROM own
  ASOF LEFT JOIN step ON step.ts <= asked_ts
  CROSS JOIN trace_info
)
SELECT
  stage, CASE WHEN is_send THEN 'send' ELSE name END AS name, is_send, may_be_send, process_group, group_ranks,
  CASE WHEN is_send THEN 2 ELSE group_size END AS group_size, bytes, ugpu AS device, own_rank AS rank, ts, end_ts,
  asked_ts, step,
  CASE
    WHEN is_send AND regexp_matches(placed.name, '^i?send$') THEN concat(process_group) || ' ' || own_rank || '>' || peer
    WHEN is_send AND regexp_matches(placed.name, '^i?recv$') THEN concat(process_group) || ' ' || peer || '>' || own_rank
    WHEN is_send THEN NULL
    WHEN coalesce(process_group, group_ranks) IS NOT NULL THEN concat_ws(' ', process_group, group_ranks)
    WHEN placed.group_size = world_size OR comms_id IS NOT NULL THEN ''
  END AS circle,
  -- Each rank counts its sends on its own, so their numbers match nothing.
  NOT is_send AND coalesce(seq, comms_id) IS NOT NULL AS is_numbered, NOT is_send AND comms_id IS NOT NULL AS is_named,
  CASE WHEN is_numbered THEN concat(seq, ' ', comms_id) WHEN is_unique THEN step END AS mark
FROM placed
