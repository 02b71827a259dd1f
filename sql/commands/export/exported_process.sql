-- Perfetto takes pid 0 for the idle task and a repeated pid for a reused one, so those get a pid made up.
-- Threads with no process go into one more.
WITH known AS (
  SELECT upid, pid, name FROM process
  UNION ALL
  SELECT -1, NULL, NULL
)
SELECT
  upid, name, hash('process ' || upid) AS uuid, row_number() OVER (ORDER BY upid) AS context,
  CASE
    WHEN pid BETWEEN 1 AND 1999999999 AND row_number() OVER (PARTITION BY pid ORDER BY upid) = 1 THEN pid
    ELSE 2000000000 + context
  END AS pid
FROM known;
