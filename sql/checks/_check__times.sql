-- question: Are the times of GPU work plausible, and how well are the clocks known?
WITH launched AS (
  SELECT min(ts) AS first_ts, max(ts) AS last_ts FROM _unsorted_launch
),
stage AS (
  SELECT
    count(*) AS stages,
    count(*) FILTER (dur = 0) AS instants,
    count(*) FILTER (dur < 0) AS unfinished,
    count(*) FILTER (raw_ts = 0) AS at_zero,
    count(*) FILTER (ts > (SELECT last_ts + greatest(600e9, 10 * (last_ts::DOUBLE - first_ts))
      FROM launched)) AS far_off,
    min(raw_ts) FILTER (raw_ts <> 0) AS first_ts,
    max(raw_ts) AS last_ts
  FROM _chosen_work
),
-- A stated clock contradicts the host's where its bounds leave out 0, and any other where they cross.
-- That is a fault if it is as large as a latency.
contradicted AS (
  SELECT count(*) AS count,
    max(CASE method WHEN 'stated' THEN greatest(lower_ns, -upper_ns) + resolution_ns
      ELSE lower_ns::HUGEINT - upper_ns + 2 * resolution_ns END) AS dur
  FROM clock_alignment
  WHERE status = 'inconsistent'
),
found(subject, status, count, dur, detail) AS (
  SELECT 'timestamps', CASE WHEN instants >= 0.1 * stages THEN 'fault' ELSE 'note' END, instants, NULL::BIGINT,
    'stages last 0 ns, so the timer is too coarse for them or was not read' FROM stage
  UNION ALL
  SELECT 'timestamps', 'note', unfinished, NULL, 'stages never ended, and count as instants' FROM stage
  UNION ALL
  -- A clock may well start at 0 with its first stage. Then the others follow closely.
  SELECT 'timestamps', 'fault', at_zero, NULL, 'stages start at time 0, far from all others' FROM stage
  WHERE first_ts > 1e9 AND first_ts / 100 > last_ts - first_ts
  UNION ALL
  SELECT 'timestamps', 'fault', far_off, NULL, 'stages start over ten minutes after the last launch' FROM stage
  UNION ALL
  SELECT
    'timestamps', 'fault', count(*), sum(dur),
    'stages last far longer than they can have run, so their end stamp is late'
  FROM _chosen_work
  SEMI JOIN _late_end USING (id)
  UNION ALL
  SELECT 'clocks', CASE WHEN dur < (SELECT min(latency) FROM launch_latency) THEN 'note' ELSE 'fault' END, count, dur,
    'GPU clocks contradict the host''s by up to ' || _duration_text(dur) || ', and were not shifted'
  FROM contradicted
  UNION ALL
  SELECT 'clocks', 'note', count(*), max(upper_ns::HUGEINT - lower_ns),
    'GPU clocks are known only to within ' || _duration_text(max(upper_ns::HUGEINT - lower_ns))
      || ', and so is each latency'
  FROM clock_alignment
  WHERE status = 'bounded'
  UNION ALL
  SELECT 'clocks', 'note', count(*), NULL, 'GPU clocks are bounded on one side only, and so is each latency'
  FROM clock_alignment
  WHERE status = 'one_sided'
)
SELECT * FROM found WHERE count > 0
