-- question: Which buffers were alive when GPU memory peaked?
-- row: the buffers of one size, usage and role at the first moment of the peak, most bytes first
-- needs: buffers
-- param phase = '': the peak within the phases of this name, instead of the whole trace's
-- column size (bytes): the size of each
-- column usage: WebGPU's usage flags, or else the kind of allocation
-- column role: as in `memory`
-- column buffers (count): how many were alive
-- column bytes (bytes): their total
-- column share (share): of the peak
-- column made_by (name): their commonest label or allocating operator
-- column peak_ts (ns): when the peak was
WITH span AS (
  SELECT begins, ends FROM _memory_phase WHERE name = $phase::VARCHAR
  UNION ALL
  SELECT _before_all(), _after_all() WHERE $phase::VARCHAR = ''
),
-- A phase's peak may be what it starts with.
candidate AS (
  SELECT moment, ts, bytes FROM _buffer_change
  UNION ALL
  SELECT begins, (begins // _moment(1, 0))::BIGINT, 0 FROM span WHERE begins > _before_all()
),
level AS (
  SELECT moment, ts, sum(bytes) OVER (ORDER BY moment) AS live FROM candidate
),
peak AS (
  SELECT level.* FROM level JOIN span ON moment >= begins AND moment < ends ORDER BY live DESC, moment LIMIT 1
),
alive AS (
  SELECT
    size, coalesce(_usage_names(kind, usage), kind) AS usage, role, coalesce(label, op) AS made_by, live, ts,
    count(*) AS buffers
  FROM _buffer
  JOIN peak ON made <= moment AND coalesce(freed > moment, true)
  GROUP BY ALL
)
SELECT
  size, usage, role,
  sum(buffers)::BIGINT AS buffers,
  (sum(buffers) * size)::BIGINT AS bytes,
  sum(buffers) * size / nullif(live, 0) AS share,
  first(made_by ORDER BY buffers DESC, made_by) AS made_by,
  ts AS peak_ts
FROM alive
GROUP BY size, usage, role, live, ts
ORDER BY bytes DESC, size DESC, usage, role;
