"""Hostile traces through every table and analysis: `python -m fuzz.traces FIRST_SEED SECONDS`."""

import random
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

import tpext
from fuzz import corpus
from fuzz.mutate import Mutator
from tpext.build import contract
from tpext.query.library import Library

_LARGEST_SEED_FILE = 60_000
_KEYED = "slice track gpu_queue gpu_render_stage host_launch gpu_submit gpu_buffer phase clock_alignment"
# What the analyses rely on. Each query gives the rows that break its rule.
_RULES = {
    **{f"an id repeats in {name}": f"FROM {name} GROUP BY id HAVING count(*) > 1" for name in _KEYED.split()},
    "a slice is not below its parent": "FROM slice JOIN slice AS parent ON parent.id = slice.parent_id "
    "WHERE parent.depth >= slice.depth",
    "a slice has no track": "FROM slice ANTI JOIN track ON track.id = track_id",
    "a slice is out of range": "FROM slice WHERE ts IS NULL OR abs(ts) > 4.2e18 OR dur IS NULL OR dur < -1",
    "a stage has several primary launches": "FROM launch_latency GROUP BY stage_id HAVING count(*) > 1",
    "causes do not add up": "FROM launch_latency "
    "WHERE host_call_dur + queued_dur + sync_wait_dur + residual_dur <> latency",
}
_CHECK = " UNION ALL ".join(f"(SELECT '{rule}' AS rule {rows} LIMIT 1)" for rule, rows in _RULES.items())


def all_queries() -> list[str]:
    library = Library()
    analyses = [name for name in library.names() if not library.get(name).compares_traces]
    return [*(f'SELECT * FROM "{table}"' for table in contract.public_tables()), *analyses]


def _is_ours(error: Exception) -> bool:
    """A file or an analysis may be refused in tpext's own words, but never in DuckDB's or Python's."""
    return not isinstance(error, tpext.Error) or "cannot be loaded" in str(error) or " Error: " in str(error)


def faults(files: list[bytes], queries: Iterable[str] = ()) -> Iterator[tuple[str, Exception]]:
    """Each query that fails by a fault of ours. The default is every table and analysis."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tpext.TraceWarning)
        try:
            trace = tpext.load(files, merge=True, threads=1)
        except Exception as error:
            if _is_ours(error):
                yield "load", error
            return
        with trace:
            for query in (_CHECK, *(queries or all_queries())):
                try:
                    result = trace.query(query)
                    if query == _CHECK and len(result):
                        yield "rules", AssertionError(", ".join(result["rule"].to_pylist()))
                        return
                except Exception as error:
                    if _is_ours(error):
                        yield query.replace(_CHECK, "rules"), error


def hostile(seed: int) -> tuple[str, list[bytes]]:
    """Files to merge, and what they were made from."""
    choose = random.Random(seed).choice
    mutator = Mutator(seed, rate=choose((0.03, 0.1, 0.2)))
    if seed % 4 == 0:
        return "random packets", [mutator.packets(600)]
    if seed % 4 == 1:
        name, data = choose([one for one in corpus.fixtures() if len(one[1]) < _LARGEST_SEED_FILE])
        return name, [mutator.mutate(data)]
    name, inputs = choose(list(corpus.cases().items()))
    return name, [mutator.mutate(data, copies=choose((1, 4, 12))) for data in inputs]


def main(first_seed: int, seconds: float) -> None:
    folder, deadline = Path("build/faults"), time.monotonic() + seconds
    folder.mkdir(parents=True, exist_ok=True)
    for seed in count(first_seed):
        if time.monotonic() > deadline:
            break
        name, files = hostile(seed)
        found = {str(error): query for query, error in reversed(list(faults(files)))}
        print(f"seed {seed}, {name}: {len(found)} faults", flush=True)
        for message, query in found.items():
            print(f"  {query}: {message}", flush=True)
            for index, data in enumerate(files):
                (folder / f"{seed}.{index}").write_bytes(data)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
