-- question: Which buffers were alive when GPU memory peaked?
-- row: the buffers of one size, usage and role at the first moment of the peak, most bytes first
-- needs: buffers
-- column size (bytes): the size of each
-- column usage: WebGPU's usage flags, or else the kind of allocation
-- column role: as in `memory`
-- column buffers (count): how many were alive
-- column bytes (bytes): their total
-- column share (share): of the peak
-- column made_by (name): their commonest label or allocating operator; for textures, else their extent and format
-- column peak_ts (ns): when the peak was
-- column location (text): the user's line of code that made most of them
-- minor: peak_ts, usage
WITH candidate AS (
  SELECT moment, ts, bytes FROM _buffer_change
  UNION ALL
  -- A window's peak may be what it starts with.
  SELECT _moment(ts, 0), ts, 0 FROM _window
),
level AS (
  SELECT moment, ts, sum(bytes) OVER (ORDER BY moment) AS live FROM candidate
),
peak AS (
  SELECT moment, nullif(level.ts, _earliest()) AS ts, live
  FROM level
  ASOF JOIN _window ON _window.ts <= level.ts
  WHERE level.ts < _window.end_ts
  ORDER BY live DESC, moment
  LIMIT 1
),
alive AS (
  SELECT
    size, coalesce(_usage_names(kind, usage), kind) AS usage, role, made_by, location, live, ts,
    count(*) AS buffers
  FROM _buffer
  JOIN peak ON made <= moment AND coalesce(freed > moment, true)
  GROUP BY ALL
)
SELECT
  size, usage, role,
  sum(buffers)::BIGINT AS buffers,
  TRY_CAST(sum(buffers) * size AS BIGINT) AS bytes,
  sum(buffers) * size / nullif(live, 0) AS share,
  first(made_by ORDER BY buffers DESC, made_by) AS made_by,
  ts AS peak_ts,
  first(location ORDER BY buffers DESC, made_by, location) AS location
FROM alive
GROUP BY size, usage, role, live, ts
ORDER BY bytes DESC, size DESC, usage, role;
