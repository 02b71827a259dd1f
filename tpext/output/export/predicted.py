"""The timeline that a fix of `what_if` would give, as a trace of its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tpext.build.builder import connect
from tpext.build.decoded import Decoded
from tpext.decode import core
from tpext.session import Session
from tpext.traces.fleet import Fleet
from tpext.traces.timeline import DecodedTimeline

_MOVED = "JOIN moved_slice AS moved USING (id)"
# The staging tables, from the real trace's. Arguments, counters and buffers are left out, as the replay moves none.
_STAGING = {
    "slice": f"SELECT moved.*, track_id, category, name, depth, parent_id FROM slice {_MOVED}",
    "stage": "SELECT own.* EXCLUDE (ts) REPLACE (moved.ts AS raw_ts, moved.dur AS dur)"
    f" FROM gpu_render_stage AS own {_MOVED}",
    "launch": f"SELECT moved.*, name, api, utid, op FROM host_launch {_MOVED}",
    "submit": f"SELECT moved.*, queue_id FROM gpu_submit {_MOVED}",
    "phase": "SELECT id, name, kind, parent_id, moved.ts, moved.dur FROM phase JOIN moved USING (id) WHERE is_phase",
    "wait": "FROM predicted_wait",
    "link": "FROM correlation_edge",
    "queue": "FROM gpu_queue",
    "slice_role": "FROM slice_role",
    "copy": "FROM gpu_copy",
    "grid": "FROM gpu_grid",
    "operator_shape": "FROM operator_shape",
    "collective": "FROM gpu_collective",
    "call_site": "FROM call_site",
    "origin": "SELECT rank, world_size, host FROM trace_info",
    "capability": "FROM capability",
    "gpu": "SELECT ugpu, gpu, name FROM gpu",
    "clock": "SELECT id, domain, 'settled' AS policy, resolution_ns, lower_ns - offset_ns AS lower_ns,"
    " upper_ns - offset_ns AS upper_ns, method, status FROM clock_alignment",
    "thread": "SELECT utid, tid, name, upid FROM thread",
    "process": "SELECT upid, pid, concat_ws(' ', name, '(predicted)') AS name FROM process",
    "track": "SELECT id, track.name, track.type, utid, upid FROM track LEFT JOIN thread_track USING (id)"
    " LEFT JOIN process_track USING (id) WHERE id IN (SELECT track_id FROM slice)",
}


def predict(session: Session, fix: Mapping[str, Any]) -> Session:
    """`fix` has the parameters of `what_if`. The caller closes the result."""
    real = session.only(session.timelines[0], "predict")
    tables: dict[str, Any] = {
        name: core.gather(real.run(sql, fix if "moved" in sql or name == "wait" else {}).reader())
        for name, sql in _STAGING.items()
    }
    options = replace(real.options, align=True, merge=False, offsets={})
    timeline = DecodedTimeline(connect(options), [Decoded(real.fleet.name, "prediction", (), tables)], options)
    return Session(Fleet(timeline.name, [timeline], options), session.library, options)
