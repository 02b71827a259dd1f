"""Times `report`, `diff` and `export` on a trace of a million stages, and sizes their files."""

import argparse
import tempfile
from pathlib import Path

from harness import TPEXT, Command, generated, race, show

MILLION_STAGES = 3_250_000  # packets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packets", type=int, default=MILLION_STAGES)
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    trace = generated(args.packets)
    with tempfile.TemporaryDirectory() as folder:
        report, window, whole = (Path(folder, name) for name in ("report.html", "window.pb", "whole.pb"))
        commands: dict[str, Command] = {
            "query latency": [*TPEXT, "query", "latency", trace],
            "report": [*TPEXT, "report", trace, "-o", report],
            "diff with itself": [*TPEXT, "diff", trace, trace],
            "export of 100 ms": [*TPEXT, "export", trace, "--to", "+100ms", "-o", window],
            "export": [*TPEXT, "export", trace, "-o", whole],
        }
        show(trace.name, race(commands, args.rounds))
        for path in (report, window, whole):
            print(f"  {path.name:34} {path.stat().st_size / 1e6:8.1f} MB")


if __name__ == "__main__":
    main()
