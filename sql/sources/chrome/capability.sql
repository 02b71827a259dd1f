CREATE VIEW capability AS
SELECT 'stages' AS name, false AS recorded,
  'Trace Event JSON has no GPU work; record the page with `tpext record`, or set ort.env.trace = true' AS note;
