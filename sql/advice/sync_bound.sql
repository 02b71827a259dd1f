-- fix: remove_wait
-- kind: concrete
-- effort: edit
-- when: _queue_wait
-- summary: A queue waits for another, and no upload or download passes between them. If its work does not need the
--   other's, drop the wait, or wait for an earlier event.
-- evidence: {count:wait} stalled {queue_name} for {dur}; without the waiting, {effect}
-- assumes if may_overlap: the waits are not needed, which the trace cannot show; kernels fill the GPU, and at the
--   range's other end they overlap freely
-- assumes: the waits are not needed, which the trace cannot show
-- unchanged if queue_name and not target: each wait between queues is probably needed; a target removes it all the same
-- risk: a race, if the work does need the other queue's
-- next: sync_stalls
--
-- A wait is probably needed if data moves along it: from an upload, to a download, or to or from a collective or a copy
-- within the GPU.
SELECT
  'drop_wait' AS edit, dependency_id,
  coalesce(signal.direction = 'device_to_host', true) AND signal.class NOT IN ('collective', 'fill')
    AND coalesce(waiter.direction = 'host_to_device', true) AND waiter.class <> 'collective' AND NOT is_inferred AS is_usual
FROM _queue_wait
JOIN _stage_site AS waiter ON waiter.site_id = waiter_site_id
JOIN _stage_site AS signal ON signal.site_id = signal_site_id;

SELECT min(label) AS queue_name
FROM _queue_wait AS wait
JOIN _queue AS queue ON queue.id = queue_id
WHERE wait.id = coalesce($id, wait.id);
