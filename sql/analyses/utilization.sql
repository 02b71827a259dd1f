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
WITH whole AS (
  SELECT queue_id, ugpu, ts, end_ts FROM _queue_busy WHERE end_ts > ts
  UNION ALL
  SELECT NULL, lane, ts, end_ts FROM _compute_busy
),
-- if $phase or $from_ts or $to_ts
stretch AS (
  SELECT * FROM _window
),
piece AS (
  SELECT * FROM _cut_to('whole', 'stretch')
),
span AS (
  SELECT ugpu, (SELECT coalesce(sum(end_ts - ts), 0) FROM stretch) AS dur FROM _gpu_span
),
-- else
piece AS NOT MATERIALIZED (
  SELECT * FROM whole
),
span AS (
  SELECT ugpu, end_ts - ts AS dur FROM _gpu_span
),
-- end
running AS (
  SELECT * FROM piece WHERE queue_id IS NOT NULL
),
compute AS (
  SELECT ugpu, sum(end_ts - ts) AS dur FROM piece WHERE queue_id IS NULL GROUP BY ugpu
),
-- Each change of a GPU, with how many queues are busy until the next. Where that is one, the running sum of
-- their ids says which.
level AS (
  SELECT
    ugpu, sum(step) OVER in_order AS queues, sum(step * queue_id) OVER in_order AS queue_id,
    lead(ts) OVER in_order - ts AS dur
  FROM (SELECT queue_id, ugpu, unnest([ts, end_ts]) AS ts, unnest([1, -1]) AS step FROM running)
  WINDOW in_order AS (PARTITION BY ugpu ORDER BY ts ROWS UNBOUNDED PRECEDING)
),
share AS (
  SELECT ugpu, CASE queues WHEN 1 THEN queue_id END AS only_queue_id, sum(dur) AS dur
  FROM level
  WHERE queues > 0 AND dur > 0
  GROUP BY ALL
),
total AS (
  SELECT ugpu, NULL AS queue_id, sum(dur) AS busy_dur, sum(dur) FILTER (only_queue_id IS NULL) AS overlap_dur
  FROM share
  GROUP BY ugpu
  UNION ALL
  SELECT busy.ugpu, queue_id, busy.dur, busy.dur - coalesce(share.dur, 0)
  FROM (SELECT ugpu, queue_id, sum(end_ts - ts) AS dur FROM running GROUP BY ALL) AS busy
  LEFT JOIN share ON only_queue_id = queue_id
),
subject AS (
  SELECT ugpu, gpu_id, id, label FROM _queue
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
