-- question: Which buffers were never freed, and do they pile up?
-- row: the buffers with one label or operator, usage and fate; those that pile up first, then by bytes
-- needs: buffers
-- column made_by (name): their label or allocating operator
-- column usage: WebGPU's usage flags, or else the kind of allocation
-- column role: as in `memory`
-- column fate: alive at the end, garbage collected, or gone with their page or worker
-- column buffers (count): how many
-- column bytes (bytes): their total
-- column runs (count): the number of runs, steps or frames that added to them
-- column piles_up: most runs added to them, and at least three
-- column last_ts (ns): when the last was allocated
-- limit: what a program still needs when the trace ends is listed too; `piles_up` marks the likely leaks
WITH unfreed AS (
  SELECT
    coalesce(label, op) AS made_by, coalesce(_usage_names(buffer.kind, usage), buffer.kind) AS usage, role, size,
    create_ts,
    CASE freed_by WHEN 'collector' THEN 'collected' WHEN 'exit' THEN 'gone with its page' ELSE 'alive' END AS fate,
    CASE WHEN made < run.ends THEN run.id END AS run_id
  FROM _chosen_buffer AS buffer
  ASOF LEFT JOIN _memory_run AS run ON run.begins <= made
  WHERE freed_by IS NULL OR freed_by IN ('collector', 'exit')
)
SELECT
  made_by, usage, role, fate, count(*) AS buffers, TRY_CAST(sum(size) AS BIGINT) AS bytes,
  count(DISTINCT run_id) AS runs,
  count(DISTINCT run_id) >= greatest(3, (SELECT count(*) FROM _memory_run) // 2 + 1) AS piles_up,
  max(create_ts) AS last_ts
FROM unfreed
GROUP BY made_by, usage, role, fate
ORDER BY piles_up DESC, bytes DESC, made_by, usage, role, fate;
