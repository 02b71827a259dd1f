-- Of merged files, a rank, a size or a host stands only if all that state one agree.
CREATE TABLE trace_info AS
WITH fact AS (
  SELECT
    (SELECT list(DISTINCT str_value) FROM metadata WHERE name = 'tpext_source') AS sources,
    list(DISTINCT rank) FILTER (rank IS NOT NULL) AS ranks,
    list(DISTINCT world_size) FILTER (world_size IS NOT NULL) AS sizes,
    list(DISTINCT host) FILTER (host IS NOT NULL) AS hosts
  FROM staged.origin
),
-- A trace may describe every GPU of its machine. Where no queue names one, all count.
working_gpu AS (
  SELECT name
  FROM gpu
  WHERE ugpu IN (SELECT ugpu FROM gpu_queue) OR NOT EXISTS (SELECT 1 FROM gpu_queue WHERE ugpu IS NOT NULL)
)
SELECT
  array_to_string(list_sort(sources), ', ') AS source,
  CASE WHEN len(ranks) = 1 THEN ranks[1] END AS rank,
  CASE WHEN len(sizes) = 1 THEN sizes[1] END AS world_size,
  CASE WHEN len(hosts) = 1 THEN hosts[1] END AS host,
  (SELECT string_agg(DISTINCT name, ', ' ORDER BY name) FROM working_gpu) AS gpu
FROM fact;
