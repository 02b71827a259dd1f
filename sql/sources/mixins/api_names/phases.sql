-- PyTorch's steps, Android's frames, and a page's performance.measure() spans.
CREATE MACRO _phase_kind(category, name, dur) AS CASE
  WHEN name LIKE 'ProfilerStep#%' THEN 'step'
  WHEN name LIKE 'Choreographer#doFrame%' THEN 'frame'
  WHEN category = 'blink.user_timing' AND dur > 0 THEN 'mark'
END;
