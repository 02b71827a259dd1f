-- Counter values and groups.

CREATE TABLE counter AS
SELECT row_number() OVER (ORDER BY ts, file, position, track_id) - 1 AS id, *, NULL AS arg_set_id
FROM staged.counter
ORDER BY id;

CREATE TABLE gpu_counter_group AS
SELECT row_number() OVER (ORDER BY track_id, position, group_id) - 1 AS id, * FROM staged.gpu_counter_group ORDER BY id;
