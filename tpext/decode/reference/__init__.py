"""The native core in plain Python: its specification, and its stand-in where no compiler was found."""

from tpext.decode.reference.accumulate import accumulate
from tpext.decode.reference.flatten import flatten
from tpext.decode.reference.flows import flows
from tpext.decode.reference.follow import follow
from tpext.decode.reference.join import gather, join, select, shapes
from tpext.decode.reference.lanes import lanes
from tpext.decode.reference.nest import nest
from tpext.decode.reference.pack import number, pack, sort
from tpext.decode.reference.packets import shred
from tpext.decode.reference.pages import guard, release_pages, spill_after, unguard
from tpext.decode.reference.paths import paths
from tpext.decode.reference.replay import replay
from tpext.decode.reference.retime import retime
from tpext.decode.reference.sets import sets
from tpext.decode.reference.table import frame
from tpext.decode.reference.tokenize import tokenize, tokenize_lines
from tpext.decode.reference.tree import tree

__all__ = [
    "accumulate",
    "flatten",
    "flows",
    "follow",
    "frame",
    "gather",
    "guard",
    "join",
    "lanes",
    "nest",
    "number",
    "pack",
    "paths",
    "release_pages",
    "replay",
    "retime",
    "select",
    "sets",
    "shapes",
    "shred",
    "sort",
    "spill_after",
    "tokenize",
    "tokenize_lines",
    "tree",
    "unguard",
]
