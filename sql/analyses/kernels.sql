-- question: Which GPU work takes the most time?
-- row: one stage name, family or class, and kind, longest total first
-- needs: stages
-- param by (name|family|class) = 'name': a family is all instantiations of one kernel, and a class is what it does
-- column stage_name (name): the work's name, family or class; each serves as a `target` of `what_if`
-- column kind: compute, render, copy, fill or other
-- column count (count): how often it ran
-- column dur (ns): its total time, less that of the stages nested in it
-- column share (share): of all stages' time
-- column min (ns): its shortest run
-- column p50 (ns): the median
-- column p95 (ns): the 95th percentile
-- column p99 (ns): the 99th percentile
-- column max (ns): its longest run
-- column class: with `by=family`: matrix product, convolution, attention, normalization, elementwise, reduction,
--   data movement, collective, copy, fill, render or other
-- column underfilled (share): with `by=family` or `class`, the part of its time in kernels with fewer blocks than the
--   GPU has multiprocessors; NULL where the trace gives no grids
-- minor: min, p99, kind, p95, max
-- limit: families and classes are told from names
-- limit: stages that overlap are each counted in full; `utilization` gives the time that the GPU was busy
-- limit: a stage that never ended is left out
WITH chosen AS (
  SELECT *, dur - coalesce(parts_dur, 0) AS own_dur FROM _chosen_stage LEFT JOIN _stage_parts USING (id)
),
stage AS (
  -- if $by = name
  SELECT name, kind, dur, own_dur, NULL::VARCHAR AS class, NULL::BOOLEAN AS is_underfilled FROM chosen
  -- else
  SELECT
    CASE $by WHEN 'family' THEN family ELSE class END AS name, stage.kind, dur, own_dur,
    CASE $by WHEN 'family' THEN class END AS class, blocks < multiprocessors AS is_underfilled
  FROM chosen AS stage
  JOIN _kernel_name AS kernel ON kernel.name IS NOT DISTINCT FROM stage.name
    AND kernel.kind IS NOT DISTINCT FROM stage.kind
  LEFT JOIN gpu_grid USING (id)
  -- end
),
total AS (
  SELECT name, kind, min(class) AS class, count(*) AS count, sum(own_dur) AS total_dur, min(dur) AS min,
    max(dur) AS max,
    quantile_disc(dur, [0.5, 0.95, 0.99]) AS quantiles, sum(own_dur * is_underfilled::INTEGER) AS underfilled_dur
  FROM stage
  WHERE dur >= 0
  GROUP BY name, kind
)
SELECT
  name AS stage_name, kind, count, TRY_CAST(total_dur AS BIGINT) AS dur,
  total_dur / nullif(sum(total_dur) OVER (), 0) AS share,
  min, quantiles[1] AS p50, quantiles[2] AS p95, quantiles[3] AS p99, max,
  class, underfilled_dur / nullif(total_dur, 0) AS underfilled
FROM total
ORDER BY dur DESC, stage_name, kind;
