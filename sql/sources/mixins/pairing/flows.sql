-- Perfetto's flow rules, for every source that has flows. The source defines
--   flow_mark(key, role, ts, position, slice_id, slice_ts, trace_id, name, category)
-- with one row for each mention of a flow; `position` is unique and orders mentions at one time. Roles:
--   start      starts the flow, unless it has started
--   step       draws an arrow from where the flow is, and moves it here
--   chain      a start if the flow has not started, else a step
--   end        draws an arrow, and leaves the flow where it is
--   next       an end that is bound to the next slice, whose arrow is never turned round
--   terminate  draws an arrow, and frees the key

-- native: flows
CREATE TABLE flow_step AS
SELECT
  * EXCLUDE (key), coalesce(key, -9223372036854775808) AS track,
  CASE role WHEN 'start' THEN 1 WHEN 'step' THEN 2 WHEN 'chain' THEN 3 WHEN 'terminate' THEN 4 END AS move
FROM flow_mark
WHERE slice_id IS NOT NULL;

-- The arrow leaves the slice that began first.
-- local: name, category
CREATE VIEW flow AS
SELECT
  position AS id, trace_id, name, category,
  CASE WHEN origin_ts > slice_ts AND role <> 'next' THEN slice_id ELSE origin_id END AS slice_out,
  CASE WHEN origin_ts > slice_ts AND role <> 'next' THEN origin_id ELSE slice_id END AS slice_in
FROM flow_step
WHERE origin_id IS NOT NULL AND role <> 'start';

CREATE VIEW arg__flow AS
SELECT
  'flow' AS owner, position AS owner_id, unnest([0, 1]) AS position, unnest(['name', 'cat']) AS key,
  unnest([name, category]) AS string_value
FROM flow_step
WHERE origin_id IS NOT NULL AND role <> 'start' AND coalesce(name, category) IS NOT NULL;

CREATE VIEW flow_stats__pairs AS
SELECT
  CASE role WHEN 'start' THEN 'flow_duplicate_id' WHEN 'step' THEN 'flow_step_without_start'
    ELSE 'flow_end_without_start' END AS name, count(*) AS value
FROM flow_step
WHERE CASE role WHEN 'start' THEN origin_id IS NOT NULL
  ELSE origin_id IS NULL AND role IN ('step', 'end', 'next') END
GROUP BY 1
UNION ALL
SELECT 'flow_no_enclosing_slice', count(*) FROM flow_mark WHERE slice_id IS NULL AND role <> 'next';
