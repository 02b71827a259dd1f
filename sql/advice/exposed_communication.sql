-- fix: faster_gpu
-- kind: hypothetical
-- when: _communication_name
-- scale: 0
-- summary: Work waits for collectives. Overlap them with compute, or look for a late rank, whose delay they include.
-- evidence: {calls:collective} took {call_dur}, and compute hid {share} of that; with all of it hidden, {effect}
-- next: communication
SELECT 'resize' AS edit, site_id, $scale AS scale, class AS target FROM _stage_site WHERE class = 'collective';

SELECT sum(count)::BIGINT AS calls, sum(dur)::DOUBLE AS call_dur, sum(hidden_dur) / sum(dur) AS share FROM communication;
