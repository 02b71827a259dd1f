-- A stored trace has all of its counts at hand.
CREATE VIEW _notable_stats AS
SELECT name, severity, description, value FROM stats WHERE value <> 0 AND severity <> 'info';

CREATE VIEW _told_stats AS
SELECT name, key, severity, description, value FROM stats WHERE value <> 0;
