-- question: Which GPU work takes the most time?
-- row: one stage name and kind, longest total first
-- needs: stages
-- column stage_name (name): the work's name
-- column kind: compute, render, copy, fill or other
-- column count (count): how often it ran
-- column dur (ns): its total time, less that of the stages nested in it
-- column share (share): of all stages' time
-- column min (ns): its shortest run
-- column p50 (ns): the median
-- column p95 (ns): the 95th percentile
-- column p99 (ns): the 99th percentile
-- column max (ns): its longest run
-- limit: stages that overlap are each counted in full; `utilization` gives the time that the GPU was busy
-- limit: a stage that never ended is left out
WITH total AS (
  SELECT name, kind, count(*) AS count, sum(dur - coalesce(parts_dur, 0)) AS total_dur, min(dur) AS min, max(dur) AS max,
    quantile_disc(dur, [0.5, 0.95, 0.99]) AS quantiles
  FROM _chosen_stage
  LEFT JOIN _stage_parts USING (id)
  WHERE dur >= 0
  GROUP BY name, kind
)
SELECT
  name AS stage_name, kind, count, TRY_CAST(total_dur AS BIGINT) AS dur,
  total_dur / nullif(sum(total_dur) OVER (), 0) AS share,
  min, quantiles[1] AS p50, quantiles[2] AS p95, quantiles[3] AS p99, max
FROM total
ORDER BY dur DESC, stage_name, kind;
