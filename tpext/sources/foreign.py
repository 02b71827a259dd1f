"""Profiles that tpext knows and does not read, each with the way to a form that it does."""

import re
import shlex

from tpext.base.errors import InputError
from tpext.sources.inputs import Input

# What a file starts with, what it is, and what to do.
_KINDS = [
    (
        rb"NVIDIA Tegra Profiler Report",
        "an Nsight Systems report",
        "run `nsys export --type sqlite {file}`, and load the .sqlite file",
    ),
    (rb"NVR\0", "an Nsight Compute report", "it has no timeline; record one with `nsys profile`"),
    (rb'\s*\{\s*"rocprofiler-sdk-tool"', "rocprofv3's JSON", "record with `rocprofv3 --runtime-trace -f pftrace`"),
    (rb"WGPUCAP ", "a capture of WebGPU Inspector", "record the page with `tpext record`"),
]


def refuse(file: Input) -> None:
    for sign, kind, advice in _KINDS:
        if re.match(sign, file.head):
            advice = advice.format(file=shlex.quote(file.name))
            raise InputError(file.name, f"{kind}, which tpext does not read; {advice}")
