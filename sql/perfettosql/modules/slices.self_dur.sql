-- Each slice's time outside its children.

CREATE PERFETTO VIEW slice_self_dur AS
SELECT slice.id, slice.dur - ifnull(inside.dur, 0) AS self_dur
FROM slice
LEFT JOIN (SELECT parent_id, sum(dur) AS dur FROM slice GROUP BY parent_id) AS inside ON inside.parent_id = slice.id;
