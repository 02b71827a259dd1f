-- question: Who waited for whom, on which primitive, and for how long?
-- row: one signal and one waiter, longest stall first
-- needs: gpu_waits, host_waits
-- param min_dur = 0: leave out shorter stalls
-- column waiter (name): the stage or host call that waited
-- column waiter_queue (name): its queue; NULL for the host
-- column signal (name): what it waited for; NULL if the trace does not say
-- column signal_queue (name): the queue of that
-- column primitive: fence, barrier, semaphore, event, stream_sync, device_sync, map, work_done or unknown
-- column direction: gpu_to_gpu, gpu_to_host or host_to_gpu
-- column stall_dur (ns): how much later the waiter went on because of this signal
-- column is_binding: of the waiter's signals this one came last; sum `stall_dur` over these only
-- column evidence: stated, derived or guessed
-- column ts: when the waiter began
-- column wait_id: the waiter's slice
-- column signal_id: the signal's slice
-- minor: signal_id, wait_id, signal_queue, is_binding, direction, evidence, waiter_queue
SELECT
  waiter, waiter_queue, signal, signal_queue, primitive, direction, stall_dur, is_binding, evidence, ts, wait_id,
  signal_id
FROM _chosen_edge
WHERE coalesce(stall_dur, 0) >= $min_dur::BIGINT
ORDER BY stall_dur DESC NULLS LAST, ts, signal_ts DESC, wait_id, signal_id;
