"""Buffers, textures, pipelines and bind groups. What is known of each is kept on it, as `_tpext`."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from .log import Arguments, Log

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_WRITABLE = re.compile(r"\bvar\s*<\s*storage\s*,\s*read_write|\btexture_storage_\w+\s*<[^>]*write")
_STAGES = ("compute", "vertex", "fragment")


class Pipeline(NamedTuple):
    id: int
    writable: dict[int, set[int]] | None  # the bindings of each group; None if that is unknown


class Uses(NamedTuple):
    reads: list[int]
    writes: list[int]
    held: list[Any]  # their memory lasts as long as the bind group


def known(thing: Any) -> Any:
    return getattr(thing, "_tpext", None)


def _declared_writable(code: str) -> dict[int, set[int]] | None:
    groups: dict[int, set[int]] = {}
    for statement in filter(_WRITABLE.search, re.split("[;{}]", _COMMENT.sub("", code))):
        group, binding = (re.search(rf"@{name}\s*\(\s*(\d+)[iu]?\s*\)", statement) for name in ("group", "binding"))
        if not group or not binding:
            return None
        groups.setdefault(int(group[1]), set()).add(int(binding[1]))
    return groups


class Objects:
    def __init__(self, api: Any, log: Log) -> None:
        self._api, self._log = api, log
        self._shaders: dict[str, int] = {}
        self._alive: set[int] = set()
        device = api.GPUDevice
        log.hook(device, "_create_buffer", self._buffer)  # `read_buffer` and `read_texture` come here too
        log.hook(device, "create_texture", self._texture)
        for kind in api.GPUBuffer, api.GPUTexture:
            log.hook(kind, "destroy", self._freed)
            self._watch_release(kind)
        log.hook(device, "create_shader_module", self._shader)
        log.hook(device, "create_bind_group_layout", self._layout)
        log.hook(api.GPUPipelineBase, "get_bind_group_layout", self._automatic_layout)
        log.hook(device, "create_bind_group", self._bind_group)
        for name in "compute_pipeline", "render_pipeline", "compute_pipeline_async", "render_pipeline_async":
            log.hook(device, f"create_{name}", self._pipeline)

    def id_of(self, resource: Any) -> int:
        """A view stands for its texture. A canvas's texture gets its id when it is first used."""
        if isinstance(resource, self._api.GPUTextureView):
            resource = resource.texture
        if known(resource) is None:
            resource._tpext = self._log.next_id("resource")
        return int(resource._tpext)

    def _created(self, device: Any, resource: Any, time: float, **members: Any) -> None:
        self._alive.add(self.id_of(resource))
        members |= {"usage": int(resource.usage), "label": resource.label, "stack": self._log.stack()}
        self._log.add("create", time, id=self.id_of(resource), device=known(device) and known(device).id, **members)

    def _buffer(self, device: Any, given: Arguments, buffer: Any, time: float) -> None:
        self._created(device, buffer, time, size=buffer.size, mapped=given["mapped_at_creation"] or None)

    def _texture(self, device: Any, given: Arguments, texture: Any, time: float) -> None:
        form = {"format": texture.format, "extent": list(texture.size)}
        self._created(device, texture, time, kind="texture", size=texture._nbytes, **form)

    def _freed(self, resource: Any, *_: Any) -> None:
        if self._log.is_on and known(resource) in self._alive:
            self._alive.remove(known(resource))
            self._log.add("destroy", self._log.now(), id=known(resource))

    def _watch_release(self, kind: Any) -> None:
        """Python frees a resource with its last reference, which may go in the middle of any other call."""
        release = kind._release

        def watched(resource: Any) -> None:
            self._freed(resource)
            release(resource)

        kind._release = watched

    def _shader(self, device: Any, given: Arguments, module: Any, time: float) -> None:
        code = module._tpext = given["code"] if isinstance(given["code"], str) else ""  # else it is SPIR-V
        if code and code not in self._shaders:
            self._shaders[code] = self._log.next_id("shader")
            self._log.add("shader", time, id=self._shaders[code], label=module.label, wgsl=code)

    def _pipeline(self, device: Any, given: Arguments, pipeline: Any, time: float) -> None:
        if isinstance(pipeline, self._api.GPUPromise):  # wgpu has no async builds, so it has settled
            pipeline = pipeline._value
        stages = [given[name] for name in _STAGES if given.get(name)]
        codes = list(dict.fromkeys(known(stage["module"]) or "" for stage in stages))
        is_wgsl = all(code and not code.lstrip().startswith("#") for code in codes)
        number = self._log.next_id("pipeline")
        if pipeline is not None:
            pipeline._tpext = Pipeline(number, _declared_writable(";".join(codes)) if is_wgsl else None)
        self._log.add(
            "pipeline",
            time,
            end=self._log.now(),
            id=number,
            kind="compute" if "compute" in given else "render",
            label=given.get("label") or stages[0]["module"].label,
            shaders=[self._shaders[code] for code in codes if code],
            entry_points=[stage["entry_point"] for stage in stages if stage.get("entry_point")],
            stack=self._log.stack(),
            **{"async": False},
        )

    def _layout(self, device: Any, given: Arguments, layout: Any, time: float) -> None:
        def is_writable(entry: Any) -> bool:
            if entry.get("storage_texture") is not None:
                return bool(entry["storage_texture"].get("access") != "read-only")
            return bool((entry.get("buffer") or {}).get("type") == "storage")

        layout._tpext = {int(entry["binding"]) for entry in given["entries"] if is_writable(entry)}

    def _automatic_layout(self, pipeline: Any, given: Arguments, layout: Any, time: float) -> None:
        if known(pipeline) and known(pipeline).writable is not None:
            layout._tpext = known(pipeline).writable.get(given["index"], set())

    def _bind_group(self, device: Any, given: Arguments, group: Any, time: float) -> None:
        uses = group._tpext = Uses([], [], [])
        writable = known(given["layout"])
        for entry in given["entries"]:
            resource = entry["resource"]
            if isinstance(resource, self._api.GPUSampler):
                continue
            if not isinstance(resource, self._api.GPUObjectBase):
                resource = resource["buffer"]
            is_written = self._is_storage(resource) if writable is None else entry["binding"] in writable
            (uses.writes if is_written else uses.reads).append(self.id_of(resource))
            uses.held.append(resource)
        self._log.add("bind", time, ids=list(map(self.id_of, uses.held)))

    def _is_storage(self, resource: Any) -> bool:
        """Where the layout is unknown, whatever was made for storage counts as written."""
        if isinstance(resource, self._api.GPUBuffer):
            return bool(resource.usage & self._api.flags.BufferUsage.STORAGE)
        return bool(getattr(resource, "texture", resource).usage & self._api.flags.TextureUsage.STORAGE_BINDING)
