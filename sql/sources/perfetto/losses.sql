-- What the recording says that it lost. These counts are totals so far, so the largest of each stands.

-- when: buffer_stats
CREATE VIEW loss__buffers AS
WITH numbered AS (
  SELECT *, id - min(id) OVER (PARTITION BY packet) AS idx FROM buffer_stats
)
SELECT
  idx,
  unnest(['traced_buf_chunks_overwritten', 'traced_buf_chunks_discarded', 'traced_buf_trace_writer_packet_loss',
    'traced_buf_patches_failed', 'traced_buf_abi_violations']) AS name,
  unnest([max(chunks_overwritten), max(chunks_discarded), max(trace_writer_packet_loss), max(patches_failed),
    max(abi_violations)]) AS total
FROM numbered
GROUP BY idx;

-- when: trace_stats
CREATE VIEW loss__service AS
SELECT
  NULL::BIGINT AS idx,
  unnest(['traced_chunks_discarded', 'traced_patches_discarded', 'tpext_packets_invalid', 'traced_flushes_failed',
    'traced_final_flush_failed']) AS name,
  unnest([max(chunks_discarded), max(patches_discarded), max(invalid_packets), max(flushes_failed),
    max((final_flush_outcome = 2)::BIGINT)]) AS total
FROM trace_stats;

-- The kernel counts from its boot, and is read at the trace's start and end.
-- when: ftrace_cpu_stats
CREATE VIEW loss__kernel AS
SELECT
  'tpext_ftrace_events_lost' AS name, cpu AS idx,
  unnest([max(overrun)::HUGEINT - min(overrun), max(dropped_events)::HUGEINT - min(dropped_events)]) AS total
FROM ftrace_cpu_stats
JOIN ftrace_stats ON ftrace_stats.id = ftrace_cpu_stats.parent
GROUP BY machine, cpu;

-- when: trace_stats, ftrace_cpu_stats
CREATE VIEW stats__losses AS
SELECT name, idx, least(total, 1::BIGINT << 40) AS value FROM loss WHERE total > 0;
