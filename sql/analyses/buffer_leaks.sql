-- question: Which buffers were never freed, and do they pile up?
-- row: the buffers with one label or operator, location, usage and fate; those that pile up first, then by bytes
-- needs: buffers
-- column made_by (name): their label or allocating operator; for textures, else their extent and format
-- column usage: WebGPU's usage flags, or else the kind of allocation
-- column role: as in `memory`
-- column fate: alive at the end, garbage collected, or gone with their page or worker
-- column buffers (count): how many
-- column bytes (bytes): their total
-- column runs (count): the number of runs, steps or frames that added to them; steps are guessed where none are marked
-- column piles_up: most runs added to them and at least three, or five or more spread over the trace; or three sessions
--   did that have freed others
-- column last_ts (ns): when the last was allocated
-- column kind: as in `gpu_buffer`
-- column sessions (count): the number of sessions that made them, and have freed others
-- column location (text): the user's line of code that made them
-- minor: kind, sessions, last_ts, role, usage
-- limit: what a program still needs when the trace ends is listed too; `piles_up` marks the likely leaks
WITH released AS (
  SELECT DISTINCT session FROM _buffer WHERE role = 'weights' AND freed_by = 'call'
),
unfreed AS (
  SELECT
    made_by, coalesce(_usage_names(buffer.kind, usage), buffer.kind) AS usage, role, size, create_ts, buffer.kind, location,
    CASE freed_by WHEN 'collector' THEN 'collected' WHEN 'exit' THEN 'gone with its page' ELSE 'alive' END AS fate,
    CASE WHEN made < round.ends AND buffer.session IS NULL THEN round.number END AS round, released.session
  FROM _chosen_buffer AS buffer
  ASOF LEFT JOIN _memory_round AS round ON round.begins <= made
  LEFT JOIN released ON released.session = buffer.session
  WHERE freed_by IS NULL OR freed_by IN ('collector', 'exit')
),
total AS (
  SELECT
    made_by, usage, role, fate, kind, location, count(*) AS buffers, TRY_CAST(sum(size) AS BIGINT) AS bytes,
    count(DISTINCT round) AS runs, max(round) - min(round) + 1 AS spread, count(DISTINCT session) AS sessions,
    max(create_ts) AS last_ts
  FROM unfreed
  GROUP BY ALL
)
SELECT
  made_by, usage, role, fate, buffers, bytes, runs,
  runs >= greatest(3, rounds // 2 + 1) OR (runs >= 5 AND spread >= 0.75 * rounds) OR sessions >= 3 AS piles_up,
  last_ts, kind, sessions, location
FROM total
CROSS JOIN (SELECT count(*) AS rounds FROM _memory_round)
ORDER BY piles_up DESC, bytes DESC, made_by, usage, role, fate, location;
