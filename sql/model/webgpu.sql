-- What only a WebGPU recording holds.

CREATE TABLE gpu_pipeline AS
SELECT * FROM staged.pipeline ORDER BY ts, id;

CREATE TABLE gpu_round_trip AS
SELECT * FROM staged.round_trip ORDER BY id;

CREATE TABLE gpu_command AS
SELECT * FROM staged.command ORDER BY id;

CREATE TABLE gpu_upload AS
SELECT * FROM staged.upload ORDER BY ts, id;

CREATE TABLE gpu_repeat AS
SELECT * FROM staged.repeat ORDER BY id;
