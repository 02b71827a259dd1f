-- Values as they stand in a sentence.

CREATE MACRO _duration_text(ns) AS CASE
  WHEN abs(ns) < 999.5 THEN printf('%.0f ns', ns / 1e0)
  WHEN abs(ns) < 999.5e3 THEN printf('%.3g us', ns / 1e3)
  WHEN abs(ns) < 999.5e6 THEN printf('%.3g ms', ns / 1e6)
  ELSE printf('%.2f s', ns / 1e9)
END;

CREATE MACRO _bytes_text(bytes) AS CASE
  WHEN abs(bytes) < 999.5 THEN printf('%.0f B', bytes / 1e0)
  WHEN abs(bytes) < 999.5e3 THEN printf('%.3g kB', bytes / 1e3)
  WHEN abs(bytes) < 999.5e6 THEN printf('%.3g MB', bytes / 1e6)
  ELSE printf('%.2f GB', bytes / 1e9)
END;

CREATE MACRO _share_text(part, whole) AS printf('%.0f%%', 100 * (part / whole));

CREATE MACRO _count_text(number) AS format('{:,}', number::BIGINT);

-- A C++ kernel loses its return type, namespaces and arguments.
CREATE MACRO _name_text(name) AS coalesce(regexp_replace(CASE
  WHEN regexp_matches(name, '^void |\w<.*>\(')
    THEN regexp_extract(replace(name, '(anonymous namespace)::', ''), '(\w+)[<(]', 1)
  ELSE name
END, '(?s)^(.{57}).{4,}', '\1...'), 'an unnamed slice');

CREATE MACRO _counted(number, noun) AS _count_text(number) || ' ' || noun || CASE number WHEN 1 THEN '' ELSE 's' END;

-- A name as one word of a command line. What a shell would obey becomes a wildcard of `--phase`.
CREATE MACRO _shell_word(name) AS '''' || regexp_replace(name, '[^\w .#:/()-]', '?', 'g') || '''';

-- Python names a method by its object's address, which differs from process to process.
CREATE MACRO _without_address(name) AS regexp_replace(name, ' at 0x[0-9a-f]+>', '>');

-- Whether a name fits a user's pattern, in which only * and ? are wild. GLOB would also obey [ and \.
CREATE MACRO _is_named(name, pattern) AS name GLOB replace(replace(pattern, '\', '\\'), '[', '\[');
