-- From the first to the last moment of the exported slices.
SELECT min(ts) AS first_ts, max(ts + greatest(dur, 0)) AS last_ts FROM kept_slice;
