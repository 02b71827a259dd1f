-- onnxruntime-web's kernel records and the host profile of the same page load, for the dispatch_links mix-in.

-- The files that hold one side only.
-- when: files.dispatch
CREATE TABLE half AS
SELECT file, bool_or(is_host) AS is_host, count(*) AS size
FROM (SELECT file, true AS is_host FROM files.graph_node UNION ALL SELECT file, false FROM files.dispatch) AS side
GROUP BY file
HAVING bool_or(side.is_host) = bool_and(side.is_host);

-- when: half
CREATE TABLE linkable AS
SELECT min(file) FILTER (is_host) AS host_file, min(file) FILTER (NOT is_host) AS gpu_file
FROM half
HAVING count(*) = 2 AND host_file <> gpu_file;

-- Nothing says which of several belong together.
-- when: half
CREATE VIEW stats__halves AS
SELECT 'tpext_link_ambiguous' AS name, sum(size) FILTER (NOT is_host) AS value
FROM half
HAVING count(*) > 2 AND bool_or(is_host);

-- when: linkable
CREATE TABLE dispatch AS
SELECT * EXCLUDE (file) FROM files.dispatch WHERE file = (SELECT gpu_file FROM linkable);

-- when: linkable
CREATE TABLE graph_node AS
SELECT * EXCLUDE (file) FROM files.graph_node WHERE file = (SELECT host_file FROM linkable);

-- when: linkable
CREATE TABLE inference_run AS
SELECT * EXCLUDE (file) FROM files.inference_run WHERE file = (SELECT host_file FROM linkable);
