"""What `tpext run` puts into the program's own Python, which may be 3.9 and lack tpext.

So this package imports only the standard library and itself, by relative names.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

JOB_VARIABLE = "TPEXT_RUN"
# When the program has imported one of these libraries, `install(library, job)` of that module is called.
RECORDERS = {"torch": ".pytorch.recorder", "wgpu.backends.wgpu_native": ".wgpu.recorder"}


class _ImportWatcher:
    def __init__(self, settings: str) -> None:
        self._settings = settings
        self._waiting = set(RECORDERS)
        self._job: Any = None  # one for all libraries, of which the first to claim it records

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        try:
            spec: Any = find_spec(name)
        finally:
            self._waiting.add(name)  # the program may only be asking whether it is installed
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_install(library: Any) -> None:
                execute(library)
                if library.__name__ in self._waiting:
                    self._waiting.remove(name)
                    self._install(library)

            spec.loader.exec_module = execute_and_install
        return spec

    def _install(self, library: Any) -> None:
        from .job import Job

        job = self._job = self._job or Job(self._settings)
        try:
            import_module(RECORDERS[library.__name__], __name__).install(library, job)
        except Exception as error:
            job.fail(error)


def start() -> None:
    if JOB_VARIABLE in os.environ:
        sys.meta_path.insert(0, _ImportWatcher(os.environ[JOB_VARIABLE]))
