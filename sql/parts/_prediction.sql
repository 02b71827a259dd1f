-- question: What would the asked fixes save, or else each likely one?
-- native: predict
SELECT * FROM _asked
