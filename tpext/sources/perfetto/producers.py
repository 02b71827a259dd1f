"""Tells the producers of Perfetto traces that need steps of their own."""

from tpext.build.decoded import Decoded, mixins
from tpext.decode import Frame, rows_of

_CATEGORY_TAG = 1
_CUDA_AND_HIP = {4, 5}


def adapt(decoded: Decoded, tables: dict[str, Frame]) -> None:
    """These producers name no wait, so their calls go through the rules of CUDA and HIP."""
    events = tables["event_sample"]
    if tables["render_event"].count("event_id"):
        names_waits = len(tables["stage_wait_id"]) or len(tables["awaited_id"])
        if not names_waits and _CUDA_AND_HIP & {*events.values("gpu_api"), *tables["interned_context"].values("api")}:
            decoded.folders = ("perfetto_calls", *decoded.folders, *mixins("stream_rules"))
    elif {"hip_api", "kernel_dispatch"} & _categories(events, tables["interned_name"]):
        decoded.folders = ("rocprof", *decoded.folders, *mixins("stream_work", "stream_rules"))
        del decoded.tables["capability"]


def _categories(events: Frame, interned: Frame) -> set[str]:
    """Both frames have a row for each distinct name, and not for each event."""
    return {
        *events.values("categories"),
        *(name for tag, name in rows_of(interned, "tag", "name") if tag == _CATEGORY_TAG),
    }
