-- For a package's source that gives no slices: its calls, for ../mixins/host_spans/. Those on no thread go on thread 0.

CREATE VIEW host_span AS
WITH call AS (
  SELECT id, ts, dur, name, utid, 1 AS rank FROM launch
  UNION ALL
  SELECT id, ts, dur, 'submit', NULL, 2 FROM submit
  UNION ALL
  SELECT wait_id, host_ts, host_dur, coalesce(primitive, 'wait'), NULL, 3 FROM wait WHERE direction = 'gpu_to_host'
)
SELECT id, ts, dur, name, NULL::VARCHAR AS category, coalesce(utid, 0) AS utid, 'api_call' AS role
FROM call
QUALIFY row_number() OVER (PARTITION BY id ORDER BY rank) = 1;

CREATE VIEW thread AS
SELECT DISTINCT utid, utid AS tid FROM host_span;
