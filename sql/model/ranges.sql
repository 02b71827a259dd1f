-- What every source holds its events to, so that an end, or a difference of two times, fits a BIGINT.

-- About 127 years, which leaves room for Unix times. The native core has the same bound.
CREATE MACRO _is_time(ns) AS ns BETWEEN -4000000000000000000 AND 4000000000000000000;

-- About 116 days.
CREATE MACRO _is_duration(ns) AS ns BETWEEN 0 AND 10000000000000000;
