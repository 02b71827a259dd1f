-- question: From when to when does the chosen phase or time range reach?
-- row: the one stretch that holds all of `_window`, or NULLs if that is empty
SELECT min(ts) AS ts, max(end_ts) AS end_ts FROM _window;
