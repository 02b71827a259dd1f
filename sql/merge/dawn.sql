-- A recording and Chromium's trace of the same page load. No event of the renderer names a submit, so the page's are
-- paired with the GPU process's Queue::Submit by order.

CREATE VIEW page_submit AS
SELECT id, ts, dur FROM files.submit WHERE seq IS NOT NULL
UNION ALL
SELECT id, ts, dur FROM files.slice WHERE category = 'tpext' AND name = 'tpext submits';

-- when: files.encoded_pass
CREATE TABLE queue_submit AS
SELECT id, ts, parent_id FROM files.slice WHERE name = 'Queue::Submit' AND category = 'gpu.dawn';

CREATE VIEW queue_submit AS
SELECT id, ts, parent_id FROM files.slice WHERE false;

-- Where both have as many, the recorder's own counted, the nth is the nth. The page's clock may be ahead by one step of
-- 100 us.
-- when: queue_submit
CREATE TABLE counted_submit AS
SELECT page.id AS submit_id, dawn.id, dawn.ts
FROM (SELECT *, row_number() OVER (ORDER BY ts, id) AS nth FROM page_submit) AS page
FULL JOIN (SELECT *, row_number() OVER (ORDER BY ts, id) AS nth FROM queue_submit) AS dawn USING (nth)
QUALIFY bool_and(coalesce(dawn.ts >= page.ts - 100000, false)) OVER ();

CREATE VIEW counted_submit AS
SELECT id AS submit_id, id, ts FROM queue_submit;

-- when: counted_submit
CREATE VIEW dawn_submit AS
SELECT * FROM counted_submit;

-- Chromium adds submits for a canvas and for an image's upload. But the page's own flushes its commands within the call,
-- and is the last of that flush, which a flow leads to. Calls that lie within a step of the clock form a burst, which is
-- paired if it has as many such flushes. Where most are not, the rest agree by chance.
-- when: queue_submit
CREATE TABLE dawn_submit AS
WITH flush AS (
  SELECT sender.ts AS sent_ts, arg_max(dawn.id, dawn.ts) AS id, max(dawn.ts) AS ts
  FROM queue_submit AS dawn
  JOIN files.slice AS handler ON handler.id = dawn.parent_id
  JOIN files.flow ON slice_in = handler.parent_id
  JOIN files.slice AS sender ON sender.id = slice_out AND sender.name = 'DawnCommands'
  GROUP BY sender.id, sender.ts
),
call AS (
  SELECT id, ts - step_ns AS ts, ts + dur + step_ns AS end_ts
  FROM page_submit
  CROSS JOIN (SELECT least(min(resolution_ns), 100000) AS step_ns FROM files.clock WHERE policy = 'own')
),
page AS (
  SELECT *, row_number() OVER (PARTITION BY burst ORDER BY ts, id) AS nth
  FROM (
    SELECT *, max(CASE WHEN coalesce(ts > earlier_end, true) THEN ts END) OVER (ORDER BY ts, id) AS burst
    FROM (SELECT *, max(end_ts) OVER (ORDER BY ts, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier_end FROM call)
  )
),
dawn AS (
  SELECT id, ts, burst, row_number() OVER (PARTITION BY burst ORDER BY sent_ts, ts) AS nth
  FROM flush
  ASOF JOIN (SELECT burst, max(end_ts) AS end_ts, count(*) AS calls FROM page GROUP BY burst) ON burst <= sent_ts
  WHERE sent_ts <= end_ts
  QUALIFY count(*) OVER (PARTITION BY burst) = calls
)
SELECT page.id AS submit_id, dawn.id, dawn.ts
FROM page
JOIN dawn USING (burst, nth)
QUALIFY 2 * count(*) OVER () > (SELECT count(*) FROM page);

CREATE VIEW dawn_submit AS
SELECT * FROM counted_submit;

-- when: dawn_submit
CREATE VIEW flow__dawn AS
SELECT submit_id AS slice_out, id AS slice_in FROM dawn_submit;

-- when: dawn_submit
CREATE VIEW stage_bound__dawn AS
SELECT link.stage_id, dawn_submit.ts AS not_before FROM dawn_submit JOIN files.link USING (submit_id);

-- when: queue_submit
CREATE VIEW stats__dawn AS
SELECT 'tpext_submit_unpaired' AS name, count(*) AS value FROM page_submit WHERE id NOT IN (SELECT submit_id FROM dawn_submit);
