"""Writes what a page sends to the recording and to the onnxruntime files beside it."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO

from tpext.base.errors import Error
from tpext.recorder import redact

_EVENT = re.compile(r'\{"event":"(\w+)"')
_PROFILE_EVENT = re.compile(r'\{"cat" ?: ?"(Session|Node|Api|Kernel)"')
_MOST_PAGE_ERRORS = 5
_KERNEL_LINE = '[profiling] kernel "'


def onnxruntime_paths(recording: Path) -> dict[str, Path]:
    """Where each form of onnxruntime-web's profiling output goes, if the page gives it."""
    return {
        "profile": recording.with_suffix(".ort-profile.txt"),
        "kernels": recording.with_suffix(".ort-kernels.txt"),
        "records": recording.with_suffix(".ort-records.jsonl"),
    }


class Capture:
    """Everything is on disk as soon as it arrives, so a crash loses none of it."""

    def __init__(
        self, recording: Path, on_end: Callable[[str], None], on_note: Callable[[str], None] = lambda note: None
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.notes: list[str] = []
        self.stacks: list[dict[str, Any]] = []
        self.urls: set[str] = set()  # of the pages and workers
        self.failure: Error | None = None
        self._paths = {"recording": recording, **onnxruntime_paths(recording)}
        self._files: dict[str, TextIO] = {}
        self._on_end, self._on_note = on_end, on_note
        self._in_profile = False
        self._closed = False
        self._running: dict[object, dict[str, Any]] = {}  # each page's and worker's start line

    @property
    def written(self) -> list[Path]:
        return [path for name, path in self._paths.items() if name in self._files]

    def lines(self, text: str, sender: object) -> None:
        kept = []
        # Not splitlines(): a label may hold U+2028, which JSON leaves as it is.
        for line in text.rstrip("\n").split("\n"):
            event = match[1] if (match := _EVENT.match(line)) else ""
            self.counts[event] += 1
            if event == "onnxruntime":
                self._write("records", json.dumps(json.loads(redact.json_line(line))["record"]) + "\n")
                continue
            kept.append(redact.json_line(line) + "\n")
            if event in ("start", "stop", "note", "device", "stack", "error"):
                self._react(json.loads(line), sender)
        self._write("recording", "".join(kept))

    def _react(self, line: dict[str, Any], sender: object) -> None:
        match line:
            case {"event": "start"}:
                self._running[sender] = line
                self.urls.add(line.get("url", "").removeprefix("blob:"))
            case {"event": "stack"}:
                self.stacks.append(line)
            case {"event": "error", "message": message} if self.counts["error"] == 1:
                self.note(f"the page's first WebGPU error: {message}")
            case {"event": "stop", "reason": reason}:
                self._running.pop(sender, None)
                if reason == "page":
                    self._on_end("finished")
            case {"event": "note", "message": message}:
                self.note(message)
            case {"event": "device", "software": True}:
                self.note("the GPU adapter is software: sizes and order are real, times are not a GPU's")

    def gone(self, sender: object) -> None:
        """A page that is left, or a worker that is terminated, cannot say so itself."""
        if start := self._running.pop(sender, None):
            now = round(time.time() * 1000 - start["time_origin_ms"], 3)
            line = {"event": "stop", "context": start["context"], "time": now, "reason": "gone"}
            self.append(line)

    def append(self, line: dict[str, Any]) -> None:
        self._write("recording", redact.json_line(json.dumps(line, separators=(",", ":"))) + "\n")

    def crashed(self) -> None:
        self._on_end("crashed")

    def console(self, text: str) -> None:
        if _KERNEL_LINE in text:
            self._write("kernels", redact.text(text) + "\n")
        elif _PROFILE_EVENT.match(text):
            self._write("profile", ("" if self._in_profile else "[\n") + redact.text(text) + "\n")
            self._in_profile = True
        elif self._in_profile and text.strip() == "]":
            self._write("profile", "]\n")
            self._in_profile = False

    def page_error(self, text: str) -> None:
        self.counts["page_error"] += 1
        if self.counts["page_error"] <= _MOST_PAGE_ERRORS:
            message, _, frames = text.partition("\n    at ")
            where = f", at {frames.splitlines()[0]}" if frames else ""
            self.note(f"the page threw {' '.join(message.split())}{where}")

    def note(self, message: str) -> None:
        line = redact.text(message.strip().partition("\n")[0])
        if line not in self.notes:
            self.notes.append(line)
            self._on_note(line)

    def close(self) -> None:
        self._closed = True
        for file in self._files.values():
            try:
                file.close()
            except OSError as error:
                self.failure = self.failure or Error(f"{file.name}: {error.strerror}")

    def _write(self, name: str, text: str) -> None:
        if self._closed:  # the page runs on until the browser has shut down
            return
        try:
            if name not in self._files:
                self._files[name] = self._paths[name].open("w", encoding="utf-8", errors="replace", newline="")
            self._files[name].write(text)
            self._files[name].flush()
        except OSError as error:
            self.failure = Error(f"{self._paths[name]}: {error.strerror}")
            self._on_end("finished")
