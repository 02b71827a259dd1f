-- Clock alignment. Causality bounds the offset between a GPU clock and the host's: a stage starts after
-- its launch starts, and ends before a host call that waited for it returns. See docs/methods/timing.md.

-- native: gather
CREATE TABLE _clock AS
SELECT * REPLACE (coalesce(resolution_ns, 0) AS resolution_ns),
CASE WHEN policy NOT IN ('stated', 'settled') THEN true END AS is_open
FROM staged.clock;

CREATE VIEW _open_clock AS
SELECT * FROM _clock WHERE is_open = 1;

-- The offsets that each stage on an open clock allows.
CREATE VIEW _stage_limit AS
WITH host_bound AS (
  SELECT link.stage_id, greatest(launch.ts, submit.ts) AS not_before, NULL::BIGINT AS not_after
  FROM staged.link
  JOIN staged.launch ON launch.id = link.launch_id
  LEFT JOIN staged.submit ON submit.id = link.submit_id
  UNION ALL
  SELECT signal_id, NULL, host_ts + host_dur FROM staged.wait WHERE direction = 'gpu_to_host' AND host_dur >= 0
  UNION ALL
  SELECT stage_id, not_before, not_after FROM staged.stage_bound
),
tightest AS (
  SELECT stage_id, max(not_before) AS not_before, min(not_after) AS not_after FROM host_bound GROUP BY stage_id
)
SELECT
  stage.id AS stage_id, stage.clock_id, stage.queue_id, stage.raw_ts, stage.dur, stage.name,
  not_before, not_before - stage.raw_ts AS lower_ns,
  not_after, not_after - stage.raw_ts - greatest(stage.dur, 0) AS upper_ns
FROM staged.stage
JOIN _open_clock AS clock ON clock.id = stage.clock_id
LEFT JOIN tightest ON tightest.stage_id = stage.id;

CREATE MACRO _stray_ns() AS 10_000_000;

-- A queue runs work in the order of its launches. A stage that starts long before the two ahead of it, or long after
-- the two behind it, has a wrong time. Its bound is not used where it lies far beyond those of the others.
-- Nor is that of a stage whose end was stamped late: it lasts far longer than usual, and than any offset allows.
-- native: gather
CREATE TABLE _trusted_limit AS
WITH limited AS MATERIALIZED (
  SELECT *, try(dur - (not_after - not_before)) > greatest(dur // 2, _timer_slack_ns()) AS is_overlong FROM _stage_limit
),
usual AS (
  SELECT name, quantile_disc(dur, 0.5) AS dur FROM limited GROUP BY name HAVING bool_or(is_overlong)
),
placed AS (
  SELECT stage_id, clock_id, raw_ts, not_after, lower_ns, upper_ns,
    not_before IS NOT NULL AND raw_ts + _stray_ns() < lag(raw_ts) OVER launches
      AND raw_ts + _stray_ns() < lag(raw_ts, 2) OVER launches AS is_early,
    lead(not_before, 2) OVER launches IS NOT NULL AND raw_ts - _stray_ns() > lead(raw_ts) OVER launches
      AND raw_ts - _stray_ns() > lead(raw_ts, 2) OVER launches AS is_late,
    is_overlong AND limited.dur / 5 >= usual.dur AS ends_late
  FROM limited
  LEFT JOIN usual ON usual.name IS NOT DISTINCT FROM limited.name
  WINDOW launches AS (PARTITION BY clock_id, queue_id ORDER BY not_before, raw_ts)
)
SELECT
  stage_id, clock_id, raw_ts, not_after, ends_late,
  CASE WHEN is_early AND lower_ns - _stray_ns() > max(CASE WHEN is_early IS NOT true THEN lower_ns END) OVER clock
    THEN NULL ELSE lower_ns END AS lower_ns,
  CASE WHEN is_late AND upper_ns + _stray_ns() < min(CASE WHEN is_late IS NOT true THEN upper_ns END) OVER clock
    OR ends_late THEN NULL ELSE upper_ns END AS upper_ns
FROM placed
WINDOW clock AS (PARTITION BY clock_id);

-- when: _clock.is_open
CREATE VIEW _late_end__by_bound AS
SELECT stage_id AS id FROM _trusted_limit WHERE ends_late = 1;

-- when: _clock.is_open
CREATE TABLE _crossed_clock AS
SELECT clock_id
FROM _trusted_limit AS stage
JOIN _open_clock AS clock ON clock.id = stage.clock_id
GROUP BY clock_id, clock.resolution_ns, clock.lower_ns
HAVING greatest(max(stage.lower_ns), clock.lower_ns) > min(stage.upper_ns) + 2 * clock.resolution_ns;

-- A clock is one segment, unless its bounds cross. Then each piece holds the stages that one host wait
-- is the first to cover.
-- when: _crossed_clock
CREATE TABLE _stage_segment AS
WITH piece AS (
  SELECT *, CASE WHEN clock_id IN (SELECT clock_id FROM _crossed_clock) THEN
    min(not_after) OVER (PARTITION BY clock_id ORDER BY raw_ts DESC)
  END AS wait_end
  FROM _trusted_limit
),
numbered AS (
  SELECT *,
    dense_rank() OVER (PARTITION BY clock_id ORDER BY wait_end) AS piece,
    dense_rank() OVER (ORDER BY clock_id, wait_end) AS serial
  FROM piece
)
SELECT
  stage_id, clock_id, piece, raw_ts, lower_ns, upper_ns,
  CASE piece WHEN 1 THEN clock_id ELSE (SELECT max(id) FROM _clock) + serial END AS segment_id
FROM numbered;

-- when: _clock.is_open
CREATE VIEW _stage_segment AS
SELECT * EXCLUDE (ends_late), 1 AS piece, clock_id AS segment_id FROM _trusted_limit;

CREATE TABLE _shifted_segment AS
WITH bound AS (
  SELECT
    member.segment_id AS id, clock.policy, clock.resolution_ns,
    clock.domain || CASE member.piece WHEN 1 THEN '' ELSE ', part ' || member.piece END AS domain,
    greatest(max(member.lower_ns), clock.lower_ns) AS least_ns,
    min(member.upper_ns) AS most_ns,
    min(member.raw_ts)::HUGEINT AS first_ts, max(member.raw_ts)::HUGEINT AS last_ts
  FROM _stage_segment AS member
  JOIN _open_clock AS clock ON clock.id = member.clock_id
  GROUP BY member.segment_id, member.piece, clock.domain, clock.policy, clock.resolution_ns, clock.lower_ns
),
judged AS (
  SELECT *, CASE
    WHEN least_ns > most_ns + 2 * resolution_ns THEN 'inconsistent'
    -- A shift that would take a time out of range can only come from an absurd time, and is not made.
    WHEN NOT (_is_time(first_ts + coalesce(least_ns, most_ns)) AND _is_time(last_ts + coalesce(least_ns, most_ns)))
      THEN 'inconsistent'
    WHEN least_ns IS NULL AND most_ns IS NULL THEN 'unanchored'
    WHEN least_ns IS NULL OR most_ns IS NULL THEN 'one_sided'
    ELSE 'bounded'
  END AS status
  FROM bound
),
chosen AS (
  SELECT *, CASE
    WHEN status IN ('inconsistent', 'unanchored') OR (SELECT no_align FROM _option) = 1 THEN 'none'
    WHEN policy = 'claimed' THEN 'nearest_zero'
    WHEN least_ns IS NULL THEN 'upper_bound'
    ELSE 'lower_bound'
  END AS method
  FROM judged
)
SELECT
  id, domain, resolution_ns, method, status, policy,
  least_ns - resolution_ns AS lower_ns,
  most_ns + resolution_ns AS upper_ns,
  CASE method
    WHEN 'none' THEN 0
    WHEN 'nearest_zero' THEN greatest(least_ns, least(most_ns, 0))
    ELSE coalesce(least_ns, most_ns)
  END AS offset_ns
FROM chosen;

-- Stages on the aligned clock.
-- when: _stage_segment
CREATE VIEW _stage AS
SELECT
  stage.* REPLACE (coalesce(segment.id, stage.clock_id) AS clock_id),
  stage.raw_ts + coalesce(segment.offset_ns, 0) AS ts
FROM staged.stage
LEFT JOIN _stage_segment AS member ON member.stage_id = stage.id
LEFT JOIN _shifted_segment AS segment ON segment.id = member.segment_id;

CREATE VIEW _stage AS
SELECT *, raw_ts AS ts FROM staged.stage;

-- A stated clock is never shifted, so it is checked after the fact, on the finished timeline.
CREATE VIEW _segment AS
WITH allowed AS (
  SELECT
    clock_id, max(launch_ts - ts) AS least_ns,
    min(released_ts - ts - greatest(dur, 0)) FILTER (id NOT IN (SELECT id FROM _late_end)) AS most_ns
  FROM _timeline
  GROUP BY clock_id
)
SELECT
  id, domain, resolution_ns, 'stated' AS method,
  CASE WHEN least_ns > resolution_ns OR most_ns < -resolution_ns THEN 'inconsistent' ELSE 'exact' END AS status,
  least_ns - resolution_ns AS lower_ns,
  most_ns + resolution_ns AS upper_ns,
  0 AS offset_ns
FROM allowed
JOIN _clock AS clock ON clock.id = allowed.clock_id
WHERE policy = 'stated';

-- when: _stage_segment
CREATE VIEW _segment__shifted AS
SELECT * EXCLUDE (policy) FROM _shifted_segment;

-- An export was aligned before it was written, and says how far its times can be trusted.
CREATE VIEW _segment__settled AS
SELECT id, domain, resolution_ns, method, status, lower_ns, upper_ns, 0 AS offset_ns
FROM _clock
WHERE policy = 'settled';

CREATE TABLE clock_alignment AS
SELECT * FROM _segment ORDER BY id;

-- A raw GPU counter always needs an offset, so shifting it brings no warning.
-- when: _stage_segment
CREATE VIEW _stats__shift AS
SELECT
  unnest(['tpext_clock_shifted', 'tpext_clock_unanchored']) AS name,
  unnest([max(abs(offset_ns)) FILTER (policy <> 'own'), count(*) FILTER (status = 'unanchored')]) AS value
FROM _shifted_segment;
