-- question: What would the asked fixes save, or else each likely one?
-- param rank = NULL: in a job, the rank on which the fix is made; by default all
-- native: predict
SELECT * FROM _asked
