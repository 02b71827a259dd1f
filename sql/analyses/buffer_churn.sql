-- question: Which buffers are freed only to be allocated again?
-- row: the buffers of one size and usage, most bytes allocated again first
-- needs: buffers
-- column size (bytes): the size of each
-- column usage: WebGPU's usage flags, or else the kind of allocation
-- column made (count): how many were allocated
-- column most_alive (count): the most alive at once, which is all that a pool would need
-- column remade_bytes (bytes): what was allocated beyond those
-- column median_life (ns): from allocation to freeing
-- column made_by (name): their commonest label or allocating operator; for textures, else their extent and format
-- column location (text): the user's line of code that made those
-- limit: PyTorch's blocks come from its own pool, so their churn costs little
-- limit: staging buffers of loading, or from before the first run, step or frame, are left out
WITH chosen AS (
  SELECT
    size, coalesce(_usage_names(kind, usage), kind) AS usage, made, freed, destroy_ts - create_ts AS life,
    made_by, location, count(*) OVER (PARTITION BY size, kind, usage, made_by, location) AS namesakes
  FROM _chosen_buffer
  WHERE role <> 'staging' OR session IS NULL AND coalesce(made >= (SELECT min(begins) FROM _memory_round), true)
),
alive AS (
  SELECT size, usage, sum(step) OVER (PARTITION BY size, usage ORDER BY moment) AS buffers
  FROM (SELECT size, usage, unnest([made, freed]) AS moment, unnest([1, -1]) AS step FROM chosen)
  WHERE moment IS NOT NULL
),
needed AS (
  SELECT size, usage, max(buffers)::BIGINT AS most_alive FROM alive GROUP BY ALL
)
SELECT
  size, usage, count(*) AS made, most_alive,
  TRY_CAST((count(*) - most_alive)::HUGEINT * size AS BIGINT) AS remade_bytes,
  quantile_disc(life, 0.5) AS median_life,
  first(made_by ORDER BY namesakes DESC, made_by) AS made_by,
  first(location ORDER BY namesakes DESC, made_by, location) AS location
FROM chosen
JOIN needed USING (size, usage)
GROUP BY size, usage, most_alive
HAVING count(*) > most_alive
ORDER BY remade_bytes DESC, size DESC, usage;
