-- A tid that Perfetto would misread gets one that is made up, as pids do in exported_process.sql.
SELECT
  utid, thread.name, hash('thread ' || utid) AS uuid, owner.upid, owner.pid,
  CASE WHEN tid BETWEEN 1 AND 1999999999 AND row_number() OVER (PARTITION BY tid ORDER BY utid) = 1 THEN tid
    ELSE 2100000000 + row_number() OVER (ORDER BY utid)
  END AS tid
FROM thread
JOIN exported_process AS owner ON owner.upid = coalesce(thread.upid, -1);
