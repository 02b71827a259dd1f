"""The recorder's cost on the onnxruntime-web example: its page with and without the recorder, in turns.

Usage: python benchmarks/recorder_overhead.py [--rounds N] [--query 'model=other.onnx&runs=10']
Run examples/onnxruntime_web/run.py once before, to get onnxruntime-web.

Every load has a fresh browser, and the page times itself, from the start of session creation to the
end of its release. The recorded loads are those of `tpext record`, so they pay for sending the lines.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from playwright.async_api import async_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from tpext.recorder import browser
from tpext.recorder.driver import Options, record
from tpext.recorder.serve import reachable

EXAMPLE = Path(__file__).parents[1] / "examples" / "onnxruntime_web"
Phases = dict[str, tuple[float, float]]  # start and end in ms, by name
MEASURES = "performance.getEntriesByType('measure').map(m => [m.name, m.startTime, m.startTime + m.duration])"


async def unrecorded(url: str) -> Phases:
    async with async_playwright() as playwright:
        chromium = await browser.launch(playwright, None, headed=False, software=False, flags=())
        page = await chromium.new_page()
        await page.goto(url)
        await page.wait_for_function("globalThis.done", polling=100, timeout=0)
        return {name: (start, end) for name, start, end in await page.evaluate(MEASURES)}


def recorded(url: str, timestamps: bool) -> Phases:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "recording.jsonl"
        record(url, Options(output, timestamps=timestamps))
        lines = map(json.loads, output.read_text().splitlines())
        return {line["name"]: (line["time"], line["end"]) for line in lines if line["event"] == "measure"}


def whole(phases: Phases) -> float:
    return phases["session_release"][1] - phases["session_create"][0]


def warm_run(phases: Phases) -> float:
    runs = [end - start for name, (start, end) in phases.items() if name.startswith("run")]
    return statistics.median(runs[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--query", default="runs=5", help="the page's options; see main.js")
    arguments = parser.parse_args()
    with reachable(f"{EXAMPLE}?{arguments.query}") as url:
        ways: dict[str, Callable[[], Phases]] = {
            "unrecorded": lambda: asyncio.run(unrecorded(url)),
            "recorded": lambda: recorded(url, timestamps=True),
            "--no-timestamps": lambda: recorded(url, timestamps=False),
        }
        rounds = [{way: load() for way, load in ways.items()} for _ in range(arguments.rounds)]
    print(f"{'':28}{'best ms':>9}{'median':>9}{'worst':>9}   overhead: best, median")
    for title, metric in (("whole page", whole), ("warm run", warm_run)):
        base = [metric(loads["unrecorded"]) for loads in rounds]
        for way in ways:
            times = [metric(loads[way]) for loads in rounds]
            best, median = min(times), statistics.median(times)
            overhead = f"{best / min(base) - 1:+.1%}, {median / statistics.median(base) - 1:+.1%}"
            print(f"{title:12}{way:16}{best:9.0f}{median:9.0f}{max(times):9.0f}   {overhead}")


if __name__ == "__main__":
    main()
