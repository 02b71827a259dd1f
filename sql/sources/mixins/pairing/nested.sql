-- Counts the faults that `nest` found in the source's step `nested`.

-- when: nested.fault
CREATE VIEW stats__nested AS
SELECT
  CASE fault
    WHEN 1 THEN CASE WHEN lane IS NULL THEN 'slice_drop_overlapping_complete_event'
      ELSE 'slice_spill_overlapping_complete_event' END
    WHEN 2 THEN 'tpext_slice_end_unmatched'
    WHEN 3 THEN 'misplaced_end_event'
    ELSE 'slice_negative_duration'
  END AS name,
  count(*) AS value
FROM nested
WHERE fault IS NOT NULL
GROUP BY 1;
