"""Passes, copies and uploads. An encoder, and then its command buffer, keeps its work as `_tpext`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from .log import Arguments, Log
from .objects import Objects, known

_COPIES = {
    "clear_buffer": "clearBuffer",
    "copy_buffer_to_buffer": "copyBufferToBuffer",
    "copy_buffer_to_texture": "copyBufferToTexture",
    "copy_texture_to_buffer": "copyTextureToBuffer",
    "copy_texture_to_texture": "copyTextureToTexture",
}


class _Pass:
    """A pass or a render bundle that is being encoded."""

    def __init__(self) -> None:
        self.line: dict[str, Any] = {}
        self.reads: set[int] = set()
        self.writes: set[int] = set()
        self.pipeline: int | None = None
        self.draws: Counter[int | None] = Counter()
        self.dispatches = 0
        self.stamp_after: Any = None


def _pass_of(encoder: Any) -> _Pass:
    state: _Pass = known(encoder) or _Pass()
    encoder._tpext = state
    return state


def _timer_of(encoder: Any) -> Any:
    return known(encoder._device) and known(encoder._device).timer


def _texel_bytes(texture: Any, extent: Any) -> int:
    """The region's share of the texture's first level."""
    if isinstance(extent, Mapping):
        extent = [extent.get(side) or 1 for side in ("width", "height", "depth_or_array_layers")]
    levels = sum(2.0**-level for level in range(texture.mip_level_count))  # as wgpu-py counts them
    return round(float(texture._nbytes / levels * math.prod(extent) / math.prod(texture.size)))


class Commands:
    def __init__(self, api: Any, log: Log, objects: Objects) -> None:
        self._log, self._id_of = log, objects.id_of
        encoder, drawing, computing = api.GPUCommandEncoder, api.GPURenderCommandsMixin, api.GPUComputePassEncoder
        for kind, owner in ("compute", computing), ("render", api.GPURenderPassEncoder):
            log.hook(encoder, f"begin_{kind}_pass", partial(self._began, kind), self._time_pass)
            log.hook(owner, "end", self._ended)
        for method, call in _COPIES.items():
            log.hook(encoder, method, partial(self._copied, call), self._stamp_before)
        for owner in encoder, api.GPURenderBundleEncoder:
            log.hook(owner, "finish", self._finished)
        for owner in computing, drawing:
            log.hook(owner, "set_pipeline", self._set_pipeline)
        log.hook(api.GPUBindingCommandsMixin, "set_bind_group", self._set_bind_group)
        for method in "set_vertex_buffer", "set_index_buffer":
            log.hook(drawing, method, self._set_buffer)
        for method in "draw", "draw_indexed", "draw_indirect", "draw_indexed_indirect":
            log.hook(drawing, method, self._drew)
        for method in "dispatch_workgroups", "dispatch_workgroups_indirect":
            log.hook(computing, method, self._dispatched)
        log.hook(api.GPURenderPassEncoder, "execute_bundles", self._ran_bundles)
        log.hook(api.GPUQueue, "write_buffer", self._wrote_buffer)
        log.hook(api.GPUQueue, "write_texture", self._wrote_texture)

    def _new_work(self, encoder: Any, given: Arguments) -> int:
        number = self._log.next_id("work")
        encoder.__dict__.setdefault("_tpext", []).append((number, given.get(".slot")))
        return number

    def _stamp_before(self, encoder: Any, given: Arguments) -> None:
        if timer := _timer_of(encoder):
            given[".slot"] = timer.take_slot()
            timer.stamp(encoder, given[".slot"], False)
            given[".stamp_after"] = partial(timer.stamp, encoder, given[".slot"], True)

    def _time_pass(self, encoder: Any, given: Arguments) -> None:
        if given.get("timestamp_writes") is not None:
            self._stamp_before(encoder, given)
        elif timer := _timer_of(encoder):
            given[".slot"] = timer.take_slot()
            given["timestamp_writes"] = timer.writes(given[".slot"])

    def _began(self, kind: str, encoder: Any, given: Arguments, opened: Any, time: float) -> None:
        state = _pass_of(opened)
        state.stamp_after = given.get(".stamp_after")
        state.line = {"time": time, "id": self._new_work(encoder, given), "kind": kind, "label": opened.label}
        state.line |= {"encoder": encoder.label, "stack": self._log.stack()}
        for target in filter(None, [*given.get("color_attachments", ()), given.get("depth_stencil_attachment")]):
            used = state.reads if target.get("depth_read_only") else state.writes
            used.update(map(self._id_of, filter(None, [target.get("view"), target.get("resolve_target")])))

    def _ended(self, opened: Any, given: Arguments, result: None, time: float) -> None:
        state = _pass_of(opened)
        if state.stamp_after:
            state.stamp_after()
        for pipeline, calls in state.draws.items():
            self._log.add("draw", time, pipeline=pipeline, calls=calls, **{"pass": state.line["id"]})
        uses: Arguments = {"reads": sorted(state.reads - state.writes), "writes": sorted(state.writes)}
        calls = state.dispatches + sum(state.draws.values())
        self._log.add("pass", **state.line, **uses, calls=calls, end=self._log.now())

    def _copied(self, call: str, encoder: Any, given: Arguments, result: None, time: float) -> None:
        if ".stamp_after" in given:
            given[".stamp_after"]()
        source: Any = given.get("source")
        target: Any = given.get("destination", given.get("buffer"))
        size: Any = given.get("size")
        if "copy_size" in given:
            size = _texel_bytes(source.get("texture") or target["texture"], given["copy_size"])
            source, target = (end.get("texture") or end["buffer"] for end in (source, target))
        elif size is None:
            size = (source or target).size - given.get("source_offset", given.get("offset", 0))
        ends = {"src": source and self._id_of(source), "dst": self._id_of(target), "size": int(size)}
        number = self._new_work(encoder, given)
        self._log.add("copy", time, id=number, call=call, **ends, stack=self._log.stack(), end=self._log.now())

    def _finished(self, encoder: Any, given: Arguments, commands: Any, time: float) -> None:
        commands._tpext = known(encoder)

    def _set_pipeline(self, opened: Any, given: Arguments, result: None, time: float) -> None:
        _pass_of(opened).pipeline = known(given["pipeline"]) and known(given["pipeline"]).id

    def _set_bind_group(self, opened: Any, given: Arguments, result: None, time: float) -> None:
        if uses := known(given["bind_group"]):
            state = _pass_of(opened)
            state.reads.update(uses.reads)
            state.writes.update(uses.writes)

    def _set_buffer(self, opened: Any, given: Arguments, result: None, time: float) -> None:
        if buffer := given.get("buffer") or given.get("indirect_buffer"):
            _pass_of(opened).reads.add(self._id_of(buffer))

    def _drew(self, opened: Any, given: Arguments, result: None, time: float) -> None:
        self._set_buffer(opened, given, result, time)
        state = _pass_of(opened)
        state.draws[state.pipeline] += 1

    def _dispatched(self, opened: Any, given: Arguments, result: None, time: float) -> None:
        self._set_buffer(opened, given, result, time)
        state = _pass_of(opened)
        state.dispatches += 1
        grid = None if "indirect_buffer" in given else [given.get(f"workgroup_count_{axis}", 1) for axis in "xyz"]
        self._log.add("dispatch", time, pipeline=state.pipeline, workgroups=grid, **{"pass": state.line["id"]})

    def _ran_bundles(self, opened: Any, given: Arguments, result: None, time: float) -> None:
        state = _pass_of(opened)
        for bundle in given["bundles"]:
            state.line.setdefault("bundles", []).append(bundle.label)
            if held := known(bundle):
                state.reads |= held.reads
                state.writes |= held.writes
                state.draws += held.draws

    def _wrote_buffer(self, queue: Any, given: Arguments, result: None, time: float) -> None:
        size = given.get("size") or memoryview(given["data"]).nbytes - given.get("data_offset", 0)
        self._wrote("writeBuffer", given["buffer"], size, time)

    def _wrote_texture(self, queue: Any, given: Arguments, result: None, time: float) -> None:
        texture = given["destination"]["texture"]
        self._wrote("writeTexture", texture, _texel_bytes(texture, given["size"]), time)

    def _wrote(self, call: str, target: Any, size: int, time: float) -> None:
        members = {"id": self._id_of(target), "call": call, "size": int(size), "stack": self._log.stack()}
        self._log.add("write", time, **members, end=self._log.now())
