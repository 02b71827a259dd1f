-- Chromium writes a performance.measure() with its start on the page's clock too, which places a recording exactly.
-- The source defines page_start(id, ms).

CREATE TABLE page_span AS
SELECT id, name, ts FROM slice WHERE category = 'blink.user_timing' AND dur >= 0;

-- when: page_span
CREATE TABLE page_measure AS
SELECT name, ts, TRY_CAST(round(ms * 1000) AS BIGINT) AS start_us
FROM page_span
JOIN page_start USING (id)
WHERE abs(start_us) < 1e15;

-- A log that holds no measure can still be placed, if the trace has just one page.
-- when: page_measure
CREATE VIEW anchor__page AS
SELECT 'measure ' || start_us || ' ' || name AS key, min(ts) AS ts FROM page_measure GROUP BY key
UNION ALL
SELECT 'page zero', quantile_disc(ts - start_us * 1000, 0.5)
FROM page_measure
HAVING max(ts - start_us * 1000) - min(ts - start_us * 1000) < 200000;
