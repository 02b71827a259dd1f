-- A stage's links, as in `fact`. Several are lists with commas, one for each property, in the same order.
-- Only those are aggregated, since an ordered aggregate is slow and cannot spill.
-- native: sort
WITH edge AS (
  SELECT
    stage.number AS _number, launch.number AS place, CASE WHEN is_primary THEN place END AS link_primary,
    place::VARCHAR AS link_launch, coalesce(submit.number::VARCHAR, '') AS link_submit,
    coalesce(method, '') AS link_method, coalesce(evidence, '') AS link_evidence
  FROM kept_link
  JOIN kept_slice AS stage ON stage.id = stage_id
  JOIN kept_slice AS launch ON launch.id = launch_id
  LEFT JOIN kept_slice AS submit ON submit.id = submit_id
),
several AS (
  SELECT _number FROM edge GROUP BY _number HAVING count(*) > 1
)
SELECT * EXCLUDE (place) FROM edge ANTI JOIN several USING (_number)
UNION ALL
SELECT _number, min(link_primary), string_agg(COLUMNS('link_(launch|submit|method|evidence)'), ',' ORDER BY place)
FROM edge
SEMI JOIN several USING (_number)
GROUP BY _number;
