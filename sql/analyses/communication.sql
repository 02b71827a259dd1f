-- question: How long did collectives run, and how much of that did compute hide?
-- row: one collective's name on one GPU, most exposed time first
-- needs: stages
-- column gpu_id: the trace's number for the GPU
-- column stage_name (name): the collective's kernel
-- column count (count): how often it ran
-- column dur (ns): its total time
-- column hidden_dur (ns): the part in which the same GPU also ran compute
-- column exposed_dur (ns): the rest
-- column hidden (share): of its time
-- column p50 (ns): its median run
-- column max (ns): its longest run
-- minor: p50, hidden_dur, gpu_id, max
-- limit: collectives are told by the trace, or by a library's name for them: NCCL, RCCL, MSCCL, oneCCL, NVSHMEM, DeepEP,
--   PyTorch's symmetric memory, and the all-reduce of vLLM, SGLang and others
-- limit: a collective's time includes its wait for the slowest rank
WITH collective AS (
  SELECT stage.id, name, gpu_id, queue.ugpu AS lane, ts, ts + dur AS end_ts, dur
  FROM _chosen_stage AS stage
  JOIN _communication_name USING (name)
  JOIN _queue AS queue ON queue.id = stage.queue_id
  WHERE dur >= 0
),
compute AS (
  SELECT * FROM _compute_beside_communication
)
SELECT
  gpu_id, name AS stage_name, count(*) AS count, TRY_CAST(sum(collective.dur) AS BIGINT) AS dur,
  TRY_CAST(sum(hidden.dur) AS BIGINT) AS hidden_dur,
  TRY_CAST(sum(collective.dur - hidden.dur) AS BIGINT) AS exposed_dur,
  sum(hidden.dur) / nullif(sum(collective.dur), 0) AS hidden,
  quantile_disc(collective.dur, 0.5) AS p50, max(collective.dur) AS max
FROM collective
JOIN _covered('collective', 'compute') AS hidden USING (id)
GROUP BY lane, gpu_id, name
ORDER BY exposed_dur DESC, lane, stage_name;
