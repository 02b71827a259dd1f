-- The records of a Trace Event file that can be used, and the count of those that cannot.

-- As in trace_processor, a negative pid or tid is 0, and tid 0 is the pid. One that is a string gets a negative key.
CREATE VIEW readable AS
SELECT * REPLACE (nullif(name, '') AS name, nullif(cat, '') AS cat),
  CASE WHEN ph IN ('X', 'f', 's') THEN ph ELSE ph[1] END AS letter,
  CASE WHEN pid_text IS NULL THEN greatest(pid_number, 0) ELSE -1 - (hash(pid_text) >> 1)::BIGINT END AS pid_key,
  CASE
    WHEN tid_text IS NOT NULL THEN -1 - (hash(tid_text) >> 1)::BIGINT
    WHEN tid_number > 0 THEN tid_number
    ELSE pid_key
  END AS tid_key
FROM record
WHERE (_is_time(ts) AND _is_duration(coalesce(abs(dur), 0))) OR ph = 'M';

-- The events of threads and processes. A source that puts some elsewhere has its own version.
CREATE VIEW event AS
SELECT * FROM readable;

CREATE VIEW stats__records AS
WITH fault AS (
  SELECT CASE
    WHEN ts IS NULL OR ph = '' THEN 'json_tokenizer_failure'
    WHEN NOT _is_time(ts) OR NOT _is_duration(abs(dur)) THEN 'tpext_time_out_of_range'
    WHEN ph[1] = 'X' THEN CASE WHEN dur IS NULL THEN 'json_parser_failure'
      WHEN dur < 0 THEN 'slice_negative_duration' END
    WHEN ph = 'C' AND args_size IS NULL THEN 'json_parser_failure'
    WHEN ph[1] NOT IN ('s', 't', 'f', 'B', 'E', 'b', 'e', 'n', 'i', 'I', 'R', 'C') THEN 'tpext_json_phase_unread'
  END AS name
  FROM record
  -- Most records are plainly sound, and skip the tests above.
  WHERE (_is_time(ts) AND (ph = 'X' AND _is_duration(dur) OR ph IN ('s', 'f') AND dur IS NULL) OR ph = 'M') IS NOT true
)
SELECT name, count(*) AS value FROM fault WHERE name IS NOT NULL GROUP BY name;
