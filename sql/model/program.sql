-- What sources say about the program beyond its times.

CREATE TABLE call_site AS
SELECT * FROM staged.call_site ORDER BY id;

CREATE TABLE gpu_grid AS
SELECT * FROM staged.grid ORDER BY id;

CREATE TABLE operator_shape AS
SELECT * FROM staged.operator_shape ORDER BY id;

CREATE TABLE gpu_collective AS
SELECT * FROM staged.collective ORDER BY id;

CREATE TABLE gpu_error AS
SELECT * FROM staged.error ORDER BY ts, kind, message;

CREATE TABLE gpu_pool AS
SELECT * FROM staged.pool ORDER BY ts NULLS FIRST, seq, gpu_id;

CREATE TABLE profiler_cost AS
SELECT * FROM staged.profiler_cost ORDER BY id;
