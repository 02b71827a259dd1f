-- question: How much of the window's GPU time does each family of stages take?
-- row: one family. `own_dur` leaves out the stages inside, and `narrow_dur` is its time with too small a grid.
-- if $phase or $from_ts or $to_ts
WITH stage AS (
  SELECT
    family, class, 1 AS count, greatest(dur, 0) AS dur, greatest(dur, 0) - coalesce(parts_dur, 0) AS own_dur,
    CASE WHEN blocks <= multiprocessors // 2 THEN greatest(dur, 0) ELSE 0 END AS narrow_dur
  FROM _chosen_work
  LEFT JOIN _kernel_name USING (name, kind)
  LEFT JOIN _stage_parts USING (id)
  LEFT JOIN gpu_grid USING (id)
)
-- else
WITH stage AS (SELECT * FROM _stage_site)
-- end
SELECT
  family, arg_max(class, (dur, class)) AS class, sum(count)::BIGINT AS count, sum(dur)::DOUBLE AS dur,
  sum(own_dur)::DOUBLE AS own_dur, sum(narrow_dur)::DOUBLE AS narrow_dur
FROM stage
GROUP BY family
