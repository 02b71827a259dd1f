-- question: Which fixes did the user ask `what_if` to apply together?
-- param fix = NULL: remove_syncs, remove_wait, graph, pinned_copies, faster_gpu, faster_host, batch_submits or
--   late_rank; join several with +
-- param target = NULL: the name of what to change, or of a host slice around it; * and ? are wildcards; one for each
--   fix, parted by ;
-- param scale = NULL: what faster_gpu and faster_host multiply a length by, 0.5 if not given; one for each fix, parted
--   by ;
WITH listed AS (
  SELECT
    regexp_split_to_array(trim(coalesce($fix::VARCHAR, '')), '\s*[+,]\s*') AS fixes,
    CASE len(fixes) WHEN 1 THEN [$target::VARCHAR] ELSE split($target::VARCHAR, ';') END AS targets,
    split($scale::VARCHAR, ';') AS scales
),
part AS (
  SELECT
    part, fixes[part] AS fix, nullif(targets[CASE len(targets) WHEN 1 THEN 1 ELSE part END], '') AS target,
    nullif(trim(scales[CASE len(scales) WHEN 1 THEN 1 ELSE part END]), '') AS scale,
    coalesce(len(targets), 1) IN (1, len(fixes)) AND coalesce(len(scales), 1) IN (1, len(fixes)) AS is_matched
  FROM (SELECT *, generate_subscripts(fixes, 1) AS part FROM listed)
),
known AS (
  SELECT DISTINCT name FROM _lane_slice
  UNION
  SELECT name FROM _subject_name
  UNION
  SELECT unnest(['(pauses)', '(launches)', '(compiles)', '(cpu operators)'])
)
SELECT part, 1 AS scenario, target, fix, CASE WHEN prefix(fix, 'faster_')
  THEN coalesce(try(part.scale::DOUBLE), 0.5) END AS scale
FROM part
WHERE CASE
  WHEN $fix::VARCHAR IS NULL THEN error('a target or a scale needs a fix')
  WHEN NOT list_contains(_fixes(), fix)
    THEN error('there is no fix ' || fix || '; there are ' || array_to_string(_fixes(), ', '))
  WHEN NOT is_matched THEN error('give one target and one scale, or one for each fix, parted by ;')
  WHEN part.scale IS NOT NULL AND NOT coalesce(try(part.scale::DOUBLE) BETWEEN 0 AND 1000, false)
    THEN error('scale must be a number from 0 to 1000, not ' || part.scale)
  WHEN target IS NOT NULL AND fix <> 'late_rank' AND NOT EXISTS (SELECT 1 FROM known WHERE _is_named(name, target))
    THEN error('no stage, call or host slice is called ' || target || '; * and ? are wildcards')
  ELSE true
END
