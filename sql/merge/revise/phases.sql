-- Chromium's trace and onnxruntime's profile repeat a recording's phases. The recording's are kept, as they alone
-- are ordered exactly against its buffers.

-- when: files.encoded_pass
CREATE VIEW phase AS
WITH recorded AS (
  SELECT * FROM linked.phase WHERE end_seq IS NOT NULL
),
other AS (
  SELECT * FROM linked.phase WHERE end_seq IS NULL AND begin_seq IS NULL
),
repeated AS (
  SELECT other.id
  FROM other
  ASOF JOIN recorded ON recorded.name = other.name AND recorded.ts <= other.ts + 200000
  WHERE recorded.ts >= other.ts - 200000
  UNION ALL
  SELECT other.id
  FROM other
  ASOF JOIN recorded ON recorded.kind = other.kind AND recorded.ts <= other.ts + other.dur // 2
  WHERE other.kind <> 'mark' AND recorded.ts + recorded.dur >= other.ts + other.dur // 2
)
SELECT * FROM linked.phase WHERE id NOT IN (SELECT id FROM repeated);
