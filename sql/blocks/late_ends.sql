-- Stages whose end was stamped far too late. A stage's usual length is the median, over launches, of the longest stage
-- of its name. On a stream, a stage is one if
--   two stages of other launches lie inside it;
--   one does, from over 20 us before its end, and it lasts twice the usual or its name is launched once;
--   or it lasts 5 times the usual, and another stage lies inside it or overlaps it, which is rare for its name.
-- On any queue, it is one if
--   it lasts 5 times the usual, and a wait for it returned in its first half;
--   or it lasts 20 times the usual, and a stage of another launch lies inside it (with no launches, one of its name
--   or any ten).
-- ../model/clocks.sql also finds those that last far longer than their clock's bounds allow.

-- Stages of one stream overlap by a few microseconds through rounding, or as a kernel starts early.
CREATE MACRO _overlap_slack_ns() AS 20000;

-- A browser's timers step by up to 100 us, so outside streams a difference counts only if it is well above that.
CREATE MACRO _timer_slack_ns() AS 500000;

-- `stages` has id, track, ts, dur, name, launch_id, free_ts, free_id and released_ts, when a wait for it returned.
-- `streams` has the id of each queue that runs one stage at a time.
CREATE MACRO _late_ends_in(stages, streams) AS TABLE
WITH stage AS NOT MATERIALIZED (SELECT * FROM query_table(stages) WHERE dur >= 0),
overlapping AS (
  SELECT
    ahead.id, own.free_ts - own.ts AS overlap, own.free_ts >= own.ts + own.dur AS is_inside,
    own.launch_id <> ahead.launch_id AS is_of_other_launch, own.name = ahead.name AS has_same_name
  FROM stage AS own
  JOIN stage AS ahead ON ahead.id = own.free_id
  WHERE own.free_ts > own.ts + 1000
),
sign AS (
  SELECT
    id, count(*) FILTER (is_inside) AS inside,
    -- The branches of one graph may run side by side, and a parent holds the stages of its own submit.
    count(*) FILTER (is_inside AND is_of_other_launch IS NOT false) AS strangers,
    bool_or(is_inside AND coalesce(is_of_other_launch, has_same_name)) AS holds_no_child,
    max(overlap) > _overlap_slack_ns() AS overlaps_far
  FROM overlapping
  GROUP BY id
),
suspect AS MATERIALIZED (
  SELECT
    id, name, dur, sign.* EXCLUDE (id), stream_id IS NOT NULL AS is_on_stream,
    CASE WHEN is_on_stream THEN _overlap_slack_ns() ELSE _timer_slack_ns() END AS slack,
    released_ts >= ts AND ts + dur - released_ts > greatest(dur // 2, slack) AS outlasts_wait
  FROM stage
  LEFT JOIN sign USING (id)
  LEFT JOIN (SELECT id AS stream_id FROM query_table(streams)) AS known ON stream_id = track
  WHERE inside > 0 OR overlaps_far OR outlasts_wait
),
-- A graph may run one kernel at several sizes, so each launch counts with its longest.
usual AS (
  SELECT
    name, quantile_disc(dur, 0.5) AS usual_dur, count(*) AS launches, 2 * count_if(is_overlapped) <= launches AS runs_alone
  FROM (
    SELECT name, max(dur) AS dur, bool_or(id IN (SELECT id FROM sign)) AS is_overlapped
    FROM stage
    SEMI JOIN suspect USING (name)
    GROUP BY name, coalesce(launch_id, id)
  )
  GROUP BY name
)
SELECT id
FROM suspect
LEFT JOIN usual USING (name)
WHERE (is_on_stream AND strangers > 1)
  OR (is_on_stream AND strangers = 1 AND overlaps_far AND (dur / 2 >= usual_dur OR coalesce(launches, 1) = 1))
  OR (dur / 5 >= usual_dur AND ((is_on_stream AND runs_alone) OR outlasts_wait))
  OR (dur / 20 >= usual_dur AND dur > slack AND (holds_no_child OR strangers >= 10));

CREATE VIEW _stored_stage AS
WITH released AS (
  SELECT signal_id AS id, min(ts + dur) AS released_ts
  FROM sync_edge
  JOIN slice ON slice.id = wait_id
  WHERE direction = 'gpu_to_host' AND dur >= 0
  GROUP BY signal_id
)
SELECT work.*, name, released_ts
FROM _queued_work AS work
JOIN gpu_render_stage USING (id)
LEFT JOIN released USING (id);

-- For a stored trace. A decoded one has this step in ../model/latency.sql.
CREATE TABLE _late_end AS
WITH stored AS (SELECT * FROM _stored_stage),
stream AS (SELECT id FROM gpu_queue WHERE kind = 'stream')
SELECT * FROM _late_ends_in('stored', 'stream');
