-- question: What does `health` check?
SELECT * FROM (VALUES
  (1, 'file', 'nothing was lost or repaired in reading it'),
  (2, 'links', 'no launch lacks its work, and no work its launch'),
  (3, 'timestamps', 'no stage has a zero, missing or inflated time'),
  (4, 'clocks', 'no GPU time contradicts the host''s'),
  (5, 'waits', 'every recorded wait names its signal'),
  (6, 'overhead', 'the trace has no host events that launch work, so the profiler''s cost is not estimated')
) AS subjects(position, subject, all_is_well)
