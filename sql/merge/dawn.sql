-- A recording and Chromium's trace of the same page load. No event of the renderer names a submit, but the page's
-- nth submit, counting the recorder's own, is the nth Queue::Submit of the GPU process.

-- when: files.encoded_pass
CREATE TABLE dawn_submit AS
WITH page AS (
  SELECT id, ts, row_number() OVER (ORDER BY ts, id) AS nth
  FROM (
    SELECT id, ts FROM files.submit WHERE seq IS NOT NULL
    UNION ALL
    SELECT id, ts FROM files.slice WHERE category = 'tpext' AND name = 'tpext submits'
  )
),
dawn AS (
  SELECT id, ts, row_number() OVER (ORDER BY ts, id) AS nth
  FROM files.slice
  WHERE name = 'Queue::Submit' AND category = 'gpu.dawn'
)
-- The page's clock may be ahead by one step of 100 us.
SELECT
  page.id AS submit_id, dawn.id, dawn.ts, bool_and(coalesce(dawn.ts >= page.ts - 100000, false)) OVER () AS is_paired
FROM page
FULL JOIN dawn USING (nth)
WHERE EXISTS (SELECT 1 FROM dawn);

-- when: dawn_submit
CREATE VIEW flow__dawn AS
SELECT submit_id AS slice_out, id AS slice_in FROM dawn_submit WHERE is_paired;

-- when: dawn_submit
CREATE VIEW stage_bound__dawn AS
SELECT link.stage_id, dawn_submit.ts AS not_before FROM dawn_submit JOIN files.link USING (submit_id) WHERE is_paired;

-- when: dawn_submit
CREATE VIEW stats__dawn AS
SELECT 'tpext_submit_unpaired' AS name, count(submit_id) AS value FROM dawn_submit WHERE NOT is_paired;
