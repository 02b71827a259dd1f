"""Cuts each fixture and flips its bytes. `python -m fuzz.damage CUTS FLIPS` tries that many of each."""

import random
import sys
import warnings
from collections.abc import Iterator

import tpext
from fuzz import corpus
from fuzz.traces import faults

_QUERIES = ("SELECT * FROM stats", "SELECT * FROM args", "SELECT * FROM gpu_buffer", "latency")


def cut(data: bytes, chance: random.Random) -> bytes:
    """Ends well inside an event, as a cut between two may leave no sign."""
    sizes = iter(lambda: chance.randrange(len(data) // 10, len(data) - 8), None)
    inside = (size for size in sizes if data[size - 2 : size + 2].isalpha() and b"\n[" not in data[:size][-24:])
    return data[: next(inside)]


def flipped(data: bytes, chance: random.Random) -> bytes:
    changed = bytearray(data)
    for _ in range(chance.choice((1, 10, 100))):
        changed[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    return bytes(changed)


def slices_and_warnings(data: bytes) -> tuple[int, list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", tpext.TraceWarning)
        with tpext.load(data, threads=1) as trace:
            slices = len(trace.query("SELECT id FROM slice"))
            trace.table("stats")
            return slices, [str(warning.message) for warning in caught]


def cut_faults(data: bytes, cuts: int, chance: random.Random) -> Iterator[str]:
    """A longer piece has no fewer slices, and each piece is reported, once."""
    fewest = 0
    for piece in sorted((cut(data, chance) for _ in range(cuts)), key=len):
        try:
            slices, lines = slices_and_warnings(piece)
        except tpext.InputError as error:
            if fewest or "cannot be loaded" in str(error):
                yield f"cut at {len(piece)}: {error}"
            continue
        told = [line for line in lines if any(word in line for word in ("cut off", "damaged", "left out"))]
        if slices < fewest or len(told) != 1:
            yield f"cut at {len(piece)}: {slices} slices after {fewest}; {lines}"
        fewest = slices


def main(cuts: int, flips: int) -> None:
    for name, data in corpus.fixtures():
        chance = random.Random(name)
        found = list(cut_faults(data, cuts, chance))
        for _ in range(flips):
            found += [f"{query}: {error}" for query, error in faults([flipped(data, chance)], _QUERIES)]
        print(f"{name}: {len(found)} faults", *found, sep="\n  ", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
