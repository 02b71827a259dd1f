"""The native row routines in plain Python, to check them against. tpext/native/routines.h has their rules."""

from oracles.accumulate import accumulate
from oracles.flows import flows
from oracles.follow import follow
from oracles.join import gather, join, select, shapes
from oracles.lanes import lanes
from oracles.nest import nest
from oracles.paths import paths
from oracles.retime import retime
from oracles.sets import sets
from oracles.sort import number, sort
from oracles.table import frame

__all__ = [
    "accumulate",
    "flows",
    "follow",
    "frame",
    "gather",
    "join",
    "lanes",
    "nest",
    "number",
    "paths",
    "retime",
    "select",
    "sets",
    "shapes",
    "sort",
]
