-- question: How did GPU memory rise and fall over time?
-- row: one stretch of time in which memory changed
-- needs: buffers
-- param bins = 40: cut the time into this many stretches; 0 gives a row for every change
-- column ts (ns): the time of the stretch's last change
-- column peak_bytes (bytes): the most alive at once in the stretch
-- column live_bytes (bytes): alive at its end
-- column weights (bytes): of those, weights
-- column intermediates (bytes): intermediates
-- column staging (bytes): buffers for upload and download
-- column textures (bytes): textures
-- column other (bytes): all else
WITH level AS (
  SELECT
    moment, ts, bytes,
    sum(bytes) OVER so_far AS live,
    sum(CASE role WHEN 'weights' THEN bytes ELSE 0 END) OVER so_far AS weights,
    sum(CASE role WHEN 'intermediates' THEN bytes ELSE 0 END) OVER so_far AS intermediates,
    sum(CASE role WHEN 'staging' THEN bytes ELSE 0 END) OVER so_far AS staging,
    sum(CASE role WHEN 'textures' THEN bytes ELSE 0 END) OVER so_far AS textures
  FROM _buffer_change
  WINDOW so_far AS (ORDER BY moment)
),
chosen AS (
  SELECT level.* FROM level ASOF JOIN _window ON _window.ts <= level.ts WHERE level.ts < _window.end_ts
),
binned AS (
  SELECT *, CASE
    WHEN $bins > 0 THEN (ts - min(ts) OVER ())::HUGEINT * $bins::BIGINT // (max(ts) OVER () - min(ts) OVER () + 1)
    ELSE moment
  END AS bin
  FROM chosen
)
SELECT
  ts,
  TRY_CAST(max(greatest(live, live - bytes)) OVER (PARTITION BY bin) AS BIGINT) AS peak_bytes,
  TRY_CAST(live AS BIGINT) AS live_bytes,
  TRY_CAST(weights AS BIGINT) AS weights,
  TRY_CAST(intermediates AS BIGINT) AS intermediates,
  TRY_CAST(staging AS BIGINT) AS staging,
  TRY_CAST(textures AS BIGINT) AS textures,
  TRY_CAST(live - weights - intermediates - staging - textures AS BIGINT) AS other
FROM binned
QUALIFY row_number() OVER (PARTITION BY bin ORDER BY moment DESC) = 1
ORDER BY moment;
