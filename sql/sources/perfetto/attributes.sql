-- Attributes of the whole trace. Of several with one key, the last wins.

-- when: trace_attribute
CREATE VIEW metadata__attributes AS
SELECT 'trace_attribute.' || key AS name, long_value AS int_value, string_value AS str_value
FROM trace_attribute
WHERE key IS NOT NULL
QUALIFY row_number() OVER (PARTITION BY key ORDER BY id DESC) = 1;
