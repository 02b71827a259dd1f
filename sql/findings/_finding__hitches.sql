-- question: Do some frames take far longer than the rest, and why?
-- when: _paced_iteration, _hitch
-- A hitch is put down to the part of its frame that grew most, if that explains a third of it. The GPU's work may hold up
-- either of the next two frames. A hitch after a pipeline's build is left to late_pipeline. Uploads count only if they move
-- half as much again as usual: else they are long because the GPU process is behind.
WITH spent AS (
  SELECT 'upload' AS cause, id, name, ts, dur + coalesce(bytes, 0) * 0.68 AS dur, bytes FROM gpu_upload  -- as upload_less assumes
  UNION ALL
  SELECT 'allocation', id, label, create_ts, size * 0.05, size FROM gpu_buffer  -- as reuse_resources does
  UNION ALL
  SELECT 'wait', id, name, ts, end_ts - ts, NULL FROM _held_wait
  UNION ALL
  SELECT 'gpu', id, name, launch_ts, stage.dur, NULL FROM _sited_stage AS stage JOIN _site USING (site_id)
  UNION ALL
  SELECT 'pipeline', id, NULL, ts, end_ts - ts, NULL FROM _pipeline_stall
),
total AS (
  SELECT
    number, cause, sum(spent.dur) AS dur, sum(bytes) AS bytes,
    arg_max({'id': spent.id, 'name': name}, (spent.dur, spent.id)) AS longest
  FROM spent
  ASOF JOIN _later_frame AS frame ON frame.ts <= spent.ts
  WHERE spent.ts < frame.end_ts
  GROUP BY number, cause
),
-- The host worked until the frame's last call, or the end of its callback or of a mark that does not fill it.
worked AS (
  SELECT number, max(least(busy.end_ts, frame.end_ts)) - frame.ts AS dur
  FROM (
    SELECT ts, end_ts FROM _host_call
    UNION ALL
    SELECT ts, ts + dur FROM _unsorted_slice WHERE name = 'animation callback'
    UNION ALL
    SELECT phase.ts, phase.ts + phase.dur FROM phase JOIN _later_frame AS own USING (id) WHERE phase.dur < own.dur
  ) AS busy
  ASOF JOIN _later_frame AS frame ON frame.ts <= busy.ts
  WHERE busy.ts < frame.end_ts
  GROUP BY number, frame.ts
),
part AS (
  SELECT number, cause, coalesce(dur, 0) AS dur, coalesce(bytes, 0) AS bytes, longest
  FROM (SELECT number, unnest(['upload', 'allocation', 'wait', 'gpu', 'pipeline']) AS cause FROM _later_frame)
  LEFT JOIN total USING (number, cause)
  UNION ALL
  SELECT number, 'host', greatest(worked.dur - coalesce(other.dur, 0), 0), 0, NULL
  FROM worked
  LEFT JOIN (SELECT number, sum(dur) AS dur FROM total WHERE cause IN ('upload', 'wait') GROUP BY number) AS other
    USING (number)
),
grown AS (
  SELECT
    number + unnest(CASE WHEN cause IN ('gpu', 'pipeline') THEN [0, 1, 2] ELSE [0] END) AS number, cause, more_dur,
    more_bytes, longest
  FROM (
    SELECT *, dur - quantile_disc(dur, 0.5) OVER alike AS more_dur, bytes - quantile_disc(bytes, 0.5) OVER alike AS more_bytes
    FROM part
    WINDOW alike AS (PARTITION BY cause)
  )
  WHERE cause <> 'upload' OR 3 * more_bytes > bytes
),
-- A build or the GPU's work also makes a wait long, so they come first.
judged AS (
  SELECT hitch.*, coalesce(cause, 'unknown') AS cause, more_dur, more_bytes, longest
  FROM _hitch AS hitch
  ASOF JOIN _window ON _window.ts <= hitch.ts
  LEFT JOIN grown ON grown.number = hitch.number AND 3 * more_dur >= dur - usual_dur
  WHERE hitch.ts < _window.end_ts
  QUALIFY row_number() OVER (PARTITION BY hitch.number
    ORDER BY cause = 'pipeline' AND more_dur >= greatest(usual_dur / 2, 8e6) DESC, cause IN ('wait', 'pipeline'),
      more_dur DESC, cause) = 1
),
-- A page that draws only on demand rests for long, and any machine drops a frame now and then.
counted AS (
  SELECT
    cause, count(*) AS hitches, sum(dur - usual_dur) AS lost_dur, quantile_disc(dur, 0.5) AS hitch_dur,
    min(usual_dur) AS usual_dur, quantile_disc(more_dur, 0.5) AS more_dur, quantile_disc(more_bytes, 0.5) AS more_bytes,
    arg_max({'ts': ts, 'end_ts': end_ts, 'id': longest.id, 'name': longest.name}, (dur, -number)) AS worst,
    list(longest.id) AS ids
  FROM judged
  WHERE cause <> 'pipeline' AND (cause <> 'unknown' OR dur - usual_dur < 250e6)
  GROUP BY cause
  HAVING cause <> 'unknown' OR count(*) > 1
),
frames AS (
  SELECT count(*) AS frames FROM _later_frame AS frame ASOF JOIN _window ON _window.ts <= frame.ts WHERE frame.ts < _window.end_ts
),
site AS (
  SELECT id, location FROM call_site UNION SELECT id, location FROM gpu_buffer
)
SELECT
  'hitch' AS finding, cause AS target, lost_dur AS dur, worst.ts, worst.end_ts, 'frames' AS next_query,
  CASE WHEN hitches >= 3 AND more_dur >= greatest(usual_dur, 16e6) THEN 'concrete' ELSE 'note' END AS kind,
  CASE cause
    WHEN 'upload' THEN 'Some frames stall for an upload. Spread it over several frames, or do it while loading.'
    WHEN 'allocation' THEN 'Some frames stall as they allocate much memory. Allocate it while loading, and keep it.'
    WHEN 'wait' THEN 'Some frames stall as they wait for the GPU. Take the result a frame or two later instead.'
    WHEN 'gpu' THEN 'In some frames the GPU works far longer. If they hold extra work, spread it over several frames.'
    WHEN 'host' THEN 'Some frames stall in the host''s own work. Spread that over several frames, or move it to another thread.'
    ELSE 'Some frames come late for no recorded reason: another task, the garbage collector, the driver or the system.'
  END AS summary,
  format('{} of {} ({}) took about {} instead of {}{}', _count_text(hitches), _counted(frames, 'frame'),
    _share_text(hitches, frames), _duration_text(hitch_dur), _duration_text(usual_dur), CASE cause
      WHEN 'unknown' THEN ''
      WHEN 'host' THEN format('; the host worked {} longer in them', _duration_text(more_dur))
      WHEN 'gpu' THEN format('; the GPU worked {} longer, most of all on {}', _duration_text(more_dur), _name_text(worst.name))
      WHEN 'allocation' THEN format('; they allocated {} more', _bytes_text(more_bytes))
      WHEN 'upload' THEN format('; they uploaded {} more, chiefly by {}', _bytes_text(more_bytes), _name_text(worst.name))
      ELSE format('; {} accounts for about {} of that', _name_text(worst.name), _duration_text(more_dur))
    END) AS evidence,
  (SELECT mode(location ORDER BY location) FROM site WHERE list_contains(ids, id)) AS location
FROM counted
CROSS JOIN frames
