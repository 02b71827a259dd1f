-- question: Which sites does a target name?
-- param target = NULL: a name, in which * and ? are wildcards
WITH named AS (
  SELECT site_id, unnest([name, family, class, call_name, op, location]) AS name FROM _stage_site
  UNION ALL
  SELECT site_id, unnest([name, op, CASE WHEN kind <> 'span' THEN location END]) FROM _site WHERE kind <> 'stage'
)
SELECT DISTINCT site_id FROM named WHERE _is_named(name, $target::VARCHAR)
