"""What wgpu-profiler's `write_chrometrace` writes: GPU times alone, in a fixed layout that is its only mark.

It is not always JSON, as labels are not escaped, so sql/sources/wgpu_profiler/ reads it line by line.
"""

import re

from tpext.build.decoded import Decoded
from tpext.options import Options
from tpext.sources.inputs import Input
from tpext.sources.recorder import pieces

_OPENING = re.compile(rb'\{\s+"traceEvents": \[\s+\{ "pid":\d+, "tid":\d+, "ts":[^,]+, "dur":[^,]+, "ph":"X", "name":"')
_OTHER_EVENT = re.compile(rb'", "(?:cat|args)":|"ph":"[^X]"')


def claims(file: Input) -> bool:
    return bool(_OPENING.match(file.head)) and not _OTHER_EVENT.search(file.head)


def read(file: Input, options: Options) -> Decoded:
    return Decoded(file.name, "wgpu-profiler", ("wgpu_profiler",), {"piece": pieces(file.text())}, has_host_clock=False)
