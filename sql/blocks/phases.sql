-- Each phase compared with the others of its series.

-- When each stage was launched, or else began. It is worked out only for a trace with phases.
-- when: phase
CREATE VIEW _work_begun AS
SELECT ts FROM _unsorted_launch
UNION ALL
SELECT ts FROM _unsorted_stage WHERE NOT EXISTS (SELECT 1 FROM _unsorted_launch);

CREATE VIEW _work_begun AS
SELECT ts FROM phase;

-- A series is the phases of one kind whose names differ only in their numbers. Its steady length is the median of all
-- but the first. A stub is a last run, step or frame that launches nothing, as when a profiler stops right after one.
CREATE TABLE _series AS
WITH named AS (
  SELECT
    phase.*, regexp_replace(name, '\d+', '', 'g') AS stem, kind IN ('run', 'step', 'frame') AS is_iteration,
    coalesce(begun.ts - phase.ts < dur, false) AS has_work
  FROM phase
  ASOF LEFT JOIN _work_begun AS begun ON begun.ts >= phase.ts
  WHERE dur >= 0
),
member AS (
  SELECT *, row_number() OVER (series ORDER BY ts, id) AS nth,
    is_iteration AND NOT has_work AND coalesce(ts > max(CASE WHEN has_work THEN ts END) OVER series, false) AS is_stub
  FROM named
  WINDOW series AS (PARTITION BY kind, stem)
),
-- A model's first run of each kind, such as prefill and decode, may build its own pipelines.
compiling AS (
  SELECT member.id
  FROM gpu_pipeline AS pipeline
  JOIN (SELECT * FROM member WHERE kind = 'run' AND nth = 1) AS member ON pipeline.ts - member.ts BETWEEN 0 AND member.dur
  WHERE (SELECT count(*) FROM member WHERE kind = 'run') > 1
  GROUP BY member.id, member.dur
  HAVING 4 * sum(pipeline.dur) >= member.dur
),
steady AS (
  SELECT kind, stem, quantile_disc(dur, 0.5) AS dur FROM member WHERE nth > 1 AND NOT is_stub GROUP BY kind, stem
)
SELECT
  id, name, kind, stem, ts, ts + member.dur AS end_ts, member.dur, nth, steady.dur AS steady_dur, is_iteration,
  has_work,
  is_stub,
  is_iteration AND nth = 1 AND coalesce(member.dur // 2 >= steady.dur AND member.dur > 0, false)
    OR id IN (SELECT id FROM compiling) AS is_slow_first
FROM member
LEFT JOIN steady USING (kind, stem);

CREATE VIEW _slow_first AS
SELECT * FROM _series WHERE is_slow_first;

-- When any GPU was busy.
CREATE TABLE _any_gpu_busy AS
WITH running AS (SELECT 0 AS lane, ts, ts + dur AS end_ts FROM gpu_render_stage WHERE dur > 0)
SELECT * FROM _union_of('running');

-- When a GPU was busy or the host was in a recorded call. A slice that holds a whole phase, as the phase's own
-- does, explains nothing about it. Nor does one of no role that stands between a phase and its operators.
CREATE TABLE _explained AS
WITH earliest_end AS (
  SELECT ts, min(end_ts) OVER (ORDER BY ts DESC) AS end_ts FROM _series WHERE kind <> 'mark' AND dur > 0
),
wrapper AS (
  SELECT long.id
  FROM (SELECT * FROM _host_slice WHERE end_ts - ts >= (SELECT min(end_ts - ts) FROM earliest_end)) AS long
  ASOF JOIN earliest_end ON earliest_end.ts >= long.ts
  WHERE earliest_end.end_ts <= long.end_ts
  UNION
  SELECT id FROM phase
  UNION
  SELECT id
  FROM _host_slice
  ANTI JOIN slice_role USING (id)
  WHERE parent_id IN (SELECT id FROM phase)
    AND id IN (SELECT parent_id FROM slice JOIN slice_role USING (id) WHERE _is_operator(role))
),
known AS (
  SELECT lane, ts, end_ts FROM _any_gpu_busy
  UNION ALL
  SELECT 0, ts, end_ts
  FROM _host_slice AS call
  ANTI JOIN wrapper USING (id)
  WHERE call.parent_id IS NULL OR call.parent_id IN (SELECT id FROM wrapper)
)
SELECT * FROM _union_of('known');

-- It has a row if the runs are a model's, which the source found from their work.
CREATE VIEW _run_evidence AS
SELECT DISTINCT 'guessed' AS evidence FROM metadata WHERE name = 'tpext_runs_guessed';
