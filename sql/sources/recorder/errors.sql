-- The errors that WebGPU reported.

-- An error comes later than its call, and names none. One about commands is put down to the last submit that was
-- rejected, if the page did not catch it. Version 1 notes only the first error, and a lost device.
CREATE VIEW error AS
WITH reported AS (
  SELECT utid, ts, kind, message, id, stack FROM line WHERE event = 'error'
  UNION ALL
  SELECT
    utid, ts,
    CASE
      WHEN code = 'device_lost' THEN code
      WHEN regexp_matches(message, '(?i)out.of.(\w+.)?memory|not enough memory') THEN 'out_of_memory'
      ELSE 'validation'
    END,
    regexp_replace(message, '^the (page''s first WebGPU error|GPU device was lost): ', ''), NULL, NULL
  FROM line
  WHERE event = 'note' AND code IN ('webgpu_error', 'device_lost')
),
refused AS (
  SELECT utid, ts, stack FROM line SEMI JOIN rejected ON rejected.utid = line.utid AND rejected.submit = line.id
  WHERE event = 'submit'
)
SELECT reported.ts, reported.kind, replace(reported.message, chr(0), '') AS message, made.size AS bytes, site.location
FROM reported
LEFT JOIN resource USING (utid, id)
LEFT JOIN line AS made ON made.seq = resource.seq
ASOF LEFT JOIN refused ON refused.utid = reported.utid AND refused.ts <= reported.ts
LEFT JOIN site ON site.utid = reported.utid AND site.stack = coalesce(made.stack, reported.stack,
  CASE WHEN regexp_matches(reported.message, '(?i)encod|submit') THEN refused.stack END);
