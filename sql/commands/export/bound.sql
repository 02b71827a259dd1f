-- The stretch of time that is exported.
SELECT ts AS from_ts, end_ts AS to_ts FROM _hull;
