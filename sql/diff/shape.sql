-- How many runs a trace gives to a comparison, and what it can record.
SELECT
  min(kind) AS kind, count(*) AS runs, min(total) - count(*) AS warmups,
  (SELECT list(name) FROM capability WHERE recorded) AS recorded
FROM run;
