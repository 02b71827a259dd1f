-- Everything that is written as track events.
-- native: gather
SELECT *, hash(coalesce(track_key, 'thread ' || utid)) AS uuid
FROM (SELECT * FROM host_span UNION ALL BY NAME SELECT * FROM added_span);
