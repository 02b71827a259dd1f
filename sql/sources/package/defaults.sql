-- What a package's source may leave out. A table that it gives takes the place of the step of that name.

-- local: category
CREATE VIEW stage AS
SELECT * REPLACE (coalesce(clock_id, 0) AS clock_id), NULL::VARCHAR AS category FROM given_stage;

CREATE VIEW clock AS
SELECT DISTINCT clock_id AS id, 'GPU' AS domain, 'stated' AS policy, 1 AS resolution_ns FROM stage;

CREATE VIEW gpu AS
SELECT ugpu, coalesce(min(gpu_id), ugpu) AS gpu FROM queue WHERE ugpu IS NOT NULL GROUP BY ugpu;

CREATE VIEW capability AS
WITH found AS (
  SELECT unnest([
    {name: 'stages', recorded: EXISTS (SELECT 1 FROM stage)},
    {name: 'launches', recorded: EXISTS (SELECT 1 FROM launch)},
    {name: 'submits', recorded: EXISTS (SELECT 1 FROM submit)},
    {name: 'gpu_waits', recorded: EXISTS (SELECT 1 FROM wait WHERE direction <> 'gpu_to_host')},
    {name: 'host_waits', recorded: EXISTS (SELECT 1 FROM wait WHERE direction = 'gpu_to_host')},
    {name: 'buffers', recorded: EXISTS (SELECT 1 FROM buffer)},
    {name: 'phases', recorded: EXISTS (SELECT 1 FROM phase)}
  ], recursive := true)
)
SELECT name, recorded, CASE WHEN NOT recorded THEN 'its source gave none' END AS note FROM found;
