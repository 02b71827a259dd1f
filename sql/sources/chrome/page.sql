-- For the mix-in `page_anchors`. A second pass over the file reads the spans into `page_value`.

CREATE VIEW page_arg_span AS
SELECT page_span.id, start, size FROM page_span JOIN arg_span ON arg_span.id = _arg_set('slice', page_span.id);

CREATE VIEW page_start AS
SELECT id, coalesce(try_cast(real_text AS DOUBLE), int_value) AS ms FROM page_value WHERE key = 'args.startTime';
