-- Data that the page read back and uploaded again.

-- The recorder tells that by a sample of the data. In a model's recording that has no such sign, it is guessed for an
-- upload as large as one read of the leg before, where that size changes from leg to leg, as a cache's does.
CREATE TABLE stated_trip AS
SELECT upload.seq AS id, read.seq AS read_id, upload.size AS bytes, 'stated' AS evidence
FROM (SELECT * FROM line WHERE read_from IS NOT NULL AND event IN ('copy', 'write')) AS upload
ASOF JOIN (SELECT * FROM work WHERE position IS NOT NULL) AS read
  ON read.utid = upload.utid AND read.dst = upload.read_from AND read.seq < upload.seq;

-- when: stated_trip
CREATE VIEW round_trip AS
SELECT * FROM stated_trip;

-- when: model_context
CREATE TABLE round_trip AS
WITH transfer AS (
  SELECT line.utid, line.seq, line.size, target.usage & 1 <> 0 AS is_read
  FROM line
  JOIN resource AS target ON target.utid = line.utid AND target.id = coalesce(line.dst, line.id)
  LEFT JOIN resource AS source ON source.utid = line.utid AND source.id = line.src
  WHERE line.size >= 256 AND (event = 'write' OR event = 'copy' AND (target.usage & 1 <> 0 OR source.usage & 2 <> 0))
),
numbered AS (
  SELECT transfer.*, number, row_number() OVER (PARTITION BY transfer.utid, number, size, is_read ORDER BY seq) AS nth
  FROM transfer
  ASOF JOIN leg ON leg.utid = transfer.utid AND leg.first_seq < seq
),
matched AS (
  SELECT upload.seq AS id, read.seq AS read_id, size, number
  FROM (SELECT * FROM numbered WHERE NOT is_read) AS upload
  JOIN (SELECT * FROM numbered WHERE is_read) AS read USING (utid, number, size, nth)
  WHERE read.seq < upload.seq
  QUALIFY 2 * count(DISTINCT number) OVER (PARTITION BY size) <= count(DISTINCT number) OVER ()
)
SELECT id, read_id, size AS bytes, 'guessed' AS evidence FROM matched QUALIFY count(DISTINCT size) OVER () >= 4;

CREATE VIEW round_trip AS
SELECT * FROM stated_trip;
