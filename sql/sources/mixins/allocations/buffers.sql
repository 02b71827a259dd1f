-- Pairs allocations with frees. A source lists them as `allocation`: (id, ts, place, size, is_free),
-- where `place` is what names the memory while it is allocated, such as its device and address.

-- An allocation ends at the next event in its place, even if that is not a free: then the free was lost.
-- A free that comes first in its place ends a buffer from before the trace.
CREATE TABLE allocation_life AS
SELECT *,
  lead(ts) OVER place AS next_ts,
  lead(id) OVER place AS next_id,
  is_free AND row_number() OVER place = 1 AS is_from_before,
  coalesce(lag(is_free) OVER place = is_free, false) AS is_repeat
FROM allocation
WINDOW place AS (PARTITION BY place ORDER BY ts, id);

CREATE VIEW paired_buffer AS
SELECT id, place, size, ts AS create_ts, id AS create_seq, next_ts AS destroy_ts, next_id AS destroy_seq
FROM allocation_life
WHERE NOT is_free
UNION ALL
SELECT id, place, size, NULL, NULL, ts, id
FROM allocation_life
WHERE is_from_before AND size IS NOT NULL;

CREATE VIEW unpaired_count AS
SELECT CASE WHEN is_free THEN 'tpext_buffer_free_unmatched' ELSE 'tpext_buffer_free_lost' END AS name, count(*) AS value
FROM allocation_life
WHERE is_repeat OR (is_from_before AND size IS NULL)
GROUP BY 1;

-- For an allocator that states its total, as `allocated_before`, and a `device` in its place. What was allocated all
-- through the trace is known only from that. Its id is no event's.
CREATE VIEW block_before AS
SELECT
  min(id) + 5000000000 AS id, 'block' AS kind, place.device AS gpu_id, '(allocated before the trace)' AS label,
  first(allocated_before ORDER BY ts, id) - coalesce(sum(allocation_life.size) FILTER (is_from_before), 0) AS size
FROM allocation_life
GROUP BY place.device
HAVING first(allocated_before ORDER BY ts, id) > coalesce(sum(allocation_life.size) FILTER (is_from_before), 0);
