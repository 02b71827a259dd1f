-- question: How does GPU memory differ between recordings, phase by phase?
-- row: one row of `memory` in a trace after the first, beside the first trace's row for that phase
-- needs: buffers
-- column trace (text): the trace
-- column phase (name): the phase's name; phases of one name are paired in order
-- column role: as in `memory`
-- column base_peak_bytes (bytes): its peak in the first trace
-- column peak_bytes (bytes): and in this one
-- column peak_change (share): the difference, as a share of the first; empty if that is 0
-- column base_live_bytes (bytes): alive at its end in the first trace
-- column live_bytes (bytes): and in this one
-- column live_change (share): the difference
-- column base_new_bytes (bytes): allocated during it in the first trace
-- column new_bytes (bytes): and in this one
-- column new_change (share): the difference
-- minor: base_live_bytes, base_new_bytes, live_bytes, new_bytes
-- limit: it takes two or more traces; one alone has no rows
WITH listed AS MATERIALIZED (
  SELECT *, row_number() OVER () AS position FROM memory
),
numbered AS (
  SELECT *, row_number() OVER (PARTITION BY trace, phase, role ORDER BY position) AS nth,
    trace = first(trace) OVER (ORDER BY position) AS is_base
  FROM listed
)
SELECT
  own.trace, phase, role,
  base.peak_bytes AS base_peak_bytes, own.peak_bytes, own.peak_bytes / nullif(base.peak_bytes, 0) - 1 AS peak_change,
  base.live_bytes AS base_live_bytes, own.live_bytes, own.live_bytes / nullif(base.live_bytes, 0) - 1 AS live_change,
  base.new_bytes AS base_new_bytes, own.new_bytes, own.new_bytes / nullif(base.new_bytes, 0) - 1 AS new_change
FROM numbered AS own
LEFT JOIN (SELECT * FROM numbered WHERE is_base) AS base USING (phase, role, nth)
WHERE NOT own.is_base
ORDER BY own.position;
