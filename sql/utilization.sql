-- question: How busy was each GPU and each of its queues?
-- row: one GPU as a whole, then each of its queues
-- needs: stages
-- column gpu_id: the trace's number for the GPU
-- column queue (name): the queue, or `(all)` for the GPU
-- column span_dur (ns): from the GPU's first start to its last end; with a phase or a time range, the length of that
-- column busy_dur (ns): the time with work running
-- column idle_dur (ns): the rest of the span
-- column busy (share): of the span
-- column overlap_dur (ns): the busy time in which another queue of the GPU was busy too; for a GPU, two queues or more
-- column compute_dur (ns): for a GPU, the time with work running that is no copy, fill or communication
-- limit: busy means that something ran, not that it filled the GPU
WITH running AS (
  SELECT queue_id, ugpu, greatest(run.ts, _window.ts) AS ts, least(run.end_ts, _window.end_ts) AS end_ts
  FROM _queue_busy AS run
  JOIN _window ON run.ts < _window.end_ts AND run.end_ts > _window.ts
),
-- Each change of a GPU, with how many of its queues are busy from then until the next.
level AS (
  SELECT *, sum(step) OVER in_order AS queues, lead(ts, 1, ts) OVER in_order - ts AS dur, row_number() OVER in_order AS position
  FROM (SELECT queue_id, ugpu, unnest([ts, end_ts]) AS ts, unnest([1, -1]) AS step FROM running)
  WINDOW in_order AS (PARTITION BY ugpu ORDER BY ts ROWS UNBOUNDED PRECEDING)
),
-- A queue's overlap is the GPU's overlap so far at each of its ends, less that at each of its starts.
overlapped AS (
  SELECT *, coalesce(sum(CASE WHEN queues > 1 THEN dur END) OVER (
    PARTITION BY ugpu ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
  ), 0) AS so_far
  FROM level
),
total AS (
  SELECT
    ugpu, queue_id,
    CASE WHEN grouping(queue_id) = 1 THEN sum(dur) FILTER (queues > 0) ELSE sum(-step * ts) END AS busy_dur,
    CASE WHEN grouping(queue_id) = 1 THEN max(so_far) ELSE sum(-step * so_far) END AS overlap_dur
  FROM overlapped
  GROUP BY GROUPING SETS ((ugpu), (ugpu, queue_id))
),
compute AS (
  SELECT lane AS ugpu, sum(_overlap(run.ts, run.end_ts, _window.ts, _window.end_ts)) AS dur
  FROM _compute_busy AS run
  JOIN _window ON run.ts < _window.end_ts AND run.end_ts > _window.ts
  GROUP BY lane
),
span AS (
  -- if $phase or $from_ts or $to_ts
  SELECT ugpu, (SELECT coalesce(sum(end_ts - ts), 0) FROM _window) AS dur FROM _gpu_span
  -- else
  SELECT ugpu, end_ts - ts AS dur FROM _gpu_span
  -- end
),
subject AS (
  SELECT ugpu, gpu_id, id, label FROM _queue WHERE id IN (SELECT queue_id FROM total)
  UNION ALL
  SELECT ugpu, min(gpu_id), NULL, '(all)' FROM _queue GROUP BY ugpu
)
SELECT
  gpu_id, label AS queue, span.dur::BIGINT AS span_dur,
  coalesce(total.busy_dur, 0)::BIGINT AS busy_dur,
  (span.dur - coalesce(total.busy_dur, 0))::BIGINT AS idle_dur,
  coalesce(total.busy_dur, 0) / nullif(span.dur, 0) AS busy,
  coalesce(total.overlap_dur, 0)::BIGINT AS overlap_dur,
  CASE WHEN subject.id IS NULL THEN coalesce(compute.dur, 0)::BIGINT END AS compute_dur
FROM subject
JOIN span USING (ugpu)
LEFT JOIN compute USING (ugpu)
LEFT JOIN total ON total.ugpu = subject.ugpu AND total.queue_id IS NOT DISTINCT FROM subject.id
ORDER BY subject.ugpu, subject.id IS NOT NULL, busy_dur DESC, label;
