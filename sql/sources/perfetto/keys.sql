-- Conventions of this folder.
--
-- A slice's id is its packet's number, or `_ftrace_id` of its ftrace event. Until tracks.sql numbers them,
-- tracks go by a `key`: a descriptor's uuid, or `_key` of what identifies the track.

CREATE MACRO _key(parts) AS (hash(parts::VARCHAR) >> 1)::BIGINT;

-- Each machine has its own GPU event ids, pids and tids.
CREATE MACRO _on_machine(machine, id) AS CASE WHEN machine IS NULL THEN id ELSE (hash(machine, id) >> 1)::BIGINT END;

CREATE MACRO _ftrace_id(event_row) AS 4000000000 + event_row;

CREATE MACRO _from_us(us) AS CASE WHEN us BETWEEN -4000000000000000 AND 4000000000000000 THEN us * 1000 END;

CREATE MACRO _unsigned_text(value) AS
  (value::HUGEINT + CASE WHEN value < 0 THEN 18446744073709551616 ELSE 0 END)::VARCHAR;

-- Interned data holds for a whole generation of its sequence, and the first definition wins.
-- Asking for `checked_names` or `checked_texts` refuses a trace in which that would take too much memory.
-- when: checked_names
CREATE VIEW event_name AS
SELECT generation, iid, arg_min(name, id) AS text FROM interned_name WHERE tag = 2 GROUP BY generation, iid;

CREATE VIEW category_name AS
SELECT generation, iid, arg_min(name, id) AS text FROM interned_name WHERE tag = 1 GROUP BY generation, iid;

-- when: checked_texts
CREATE TABLE other_text AS
SELECT generation, tag, iid, arg_min(name, id) AS text FROM interned_text GROUP BY generation, tag, iid;
