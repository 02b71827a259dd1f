-- kind: concrete
-- effort: setting
-- when: _pattern.collection
-- assume kept = 0 (0 to 0.4): the share of that time that stays, as for collections that Python then starts by itself
-- summary if is_seen: Python's garbage collector runs in each {unit}. Remove gc.collect() from the loop; if Python
--   starts it, call gc.freeze() after setting up.
-- summary: Python stands still in each {unit} with no operator running, as it does in the garbage collector. Remove any
--   gc.collect() from the loop; if there is none, with_stack=True shows what it is.
-- evidence if is_seen: {count:collection} took {dur}; without that time, {effect}
-- evidence: {count:pause} with no upload or download beside them took {dur}; without that time, {effect}
-- risk: tensors in reference cycles are freed later
-- next: idle_gaps --param by=gpu --param min_dur=200us
--
-- With PyTorch imported, a full collection takes over 20 ms. A pause before an upload prepares data, and one after a
-- download uses it.
WITH seen AS (
  SELECT site_id FROM _site WHERE kind = 'span' AND _is_collection(name)
),
transfer AS MATERIALIZED (
  SELECT launch_ts, direction, is_small_read FROM _sited_stage JOIN _site USING (site_id)
)
SELECT 'scale_host' AS edit, site_id, $kept AS scale FROM seen
UNION ALL BY NAME
SELECT 'scale_host' AS edit, dependency_id, $kept AS scale
FROM _pause AS pause
ASOF JOIN _iteration AS step ON step.ts <= pause.ts
ASOF LEFT JOIN transfer AS earlier ON earlier.launch_ts <= pause.ts
ASOF LEFT JOIN transfer AS later ON later.launch_ts >= pause.end_ts
WHERE is_own AND pause.end_ts - pause.ts >= 20e6 AND span_name IS NULL AND mostly_in IS NULL AND NOT EXISTS (FROM seen)
  AND (earlier.direction IS DISTINCT FROM 'device_to_host' OR earlier.is_small_read)
  AND (later.direction IS DISTINCT FROM 'host_to_device' OR later.launch_ts >= step.end_ts);

SELECT EXISTS (SELECT 1 FROM _site WHERE kind = 'span' AND _is_collection(name)) AS is_seen;
