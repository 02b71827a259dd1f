-- Perfetto's flow rules, for every source that has flows. The source defines
--   flow_mark(key, role, ts, position, slice_id, slice_ts, trace_id, name, category)
-- with one row for each mention of a flow; `position` is unique and orders mentions at one time. Roles:
--   start      starts the flow, unless it has started
--   step       draws an arrow from where the flow is, and moves it here
--   chain      a start if the flow has not started, else a step
--   end        draws an arrow, and leaves the flow where it is
--   next       an end that is bound to the next slice, whose arrow is never turned round
--   terminate  draws an arrow, and frees the key

CREATE TABLE flow_step AS
WITH life AS (
  SELECT
    *, count(CASE WHEN role = 'terminate' THEN 1 END)
      OVER (PARTITION BY key ORDER BY ts, position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS life
  FROM flow_mark
  WHERE slice_id IS NOT NULL
),
started AS (
  SELECT *, count(CASE WHEN role IN ('start', 'chain') THEN 1 END) OVER earlier > 0 AS is_started
  FROM life
  WINDOW earlier AS (PARTITION BY key, life ORDER BY ts, position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
),
moved AS (
  SELECT
    *, CASE WHEN role IN ('chain', CASE WHEN is_started THEN 'step' ELSE 'start' END)
      THEN {'id': slice_id, 'ts': slice_ts} END AS place
  FROM started
)
SELECT * EXCLUDE (place), lag(place IGNORE NULLS) OVER (PARTITION BY key, life ORDER BY ts, position) AS origin
FROM moved;

-- The arrow leaves the slice that began first.
-- local: name, category
CREATE VIEW flow AS
SELECT
  position AS id, trace_id, name, category,
  CASE WHEN origin.ts > slice_ts AND role <> 'next' THEN slice_id ELSE origin.id END AS slice_out,
  CASE WHEN origin.ts > slice_ts AND role <> 'next' THEN origin.id ELSE slice_id END AS slice_in
FROM flow_step
WHERE is_started AND role <> 'start';

CREATE VIEW arg__flow AS
SELECT
  'flow' AS owner, position AS owner_id, unnest([0, 1]) AS position, unnest(['name', 'cat']) AS key,
  unnest([name, category]) AS string_value
FROM flow_step
WHERE is_started AND role <> 'start' AND coalesce(name, category) IS NOT NULL;

CREATE VIEW info_stats__flow AS
SELECT
  CASE role WHEN 'start' THEN 'flow_duplicate_id' WHEN 'step' THEN 'flow_step_without_start'
    ELSE 'flow_end_without_start' END AS name, count(*) AS value
FROM flow_step
WHERE CASE role WHEN 'start' THEN is_started ELSE NOT is_started AND role IN ('step', 'end', 'next') END
GROUP BY 1
UNION ALL
SELECT 'flow_no_enclosing_slice', count(*) FROM flow_mark WHERE slice_id IS NULL AND role <> 'next';
