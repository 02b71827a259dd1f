-- Slices and tracks for a source whose `stage` rows are not events of a thread. Its queues are in `queue`.

-- when: stage
-- native: lanes
CREATE TABLE stage_lane AS
SELECT id, queue_id AS track, raw_ts AS ts, dur, name, category, upid FROM stage;

-- when: stage
CREATE VIEW slice__stage AS
SELECT id, ts, dur, name, category, min(id) OVER (PARTITION BY track, lane) * 8 + 6 AS track_id FROM stage_lane;

-- when: stage
CREATE VIEW track__stage AS
SELECT
  min(stage_lane.id) * 8 + 6 AS id, queue.name, 'gpu_render_stage' AS type, queue.ugpu, track * 8 + 6 AS track_group_id
FROM stage_lane
JOIN queue ON queue.id = stage_lane.track
GROUP BY track, lane, queue.name, queue.ugpu;

-- when: stage
CREATE VIEW gpu_slice AS
SELECT id, track AS hw_queue_id, upid FROM stage_lane;

-- when: stage
CREATE VIEW gpu AS
SELECT 0 AS ugpu, 0 AS gpu;

-- Chrome clears the low 16 bits of GPU timestamps unless its developer features are on. Durations show it,
-- though they may have been rounded to microseconds since.
CREATE MACRO _gpu_step(dur) AS CASE
  WHEN bool_and((dur + 500) % 65536 <= 1000)
    AND (count(*) FILTER (dur > 500) >= 3 OR count(*) FILTER (dur = 0) >= 16) THEN 65536
END;

-- when: stage
CREATE VIEW stats__coarse AS
SELECT 'tpext_clock_coarse' AS name, max(resolution_ns) AS value FROM clock WHERE resolution_ns >= 65536;
