"""The recorder's cost on a GPU: the programs of benchmarks/webgpu/ with and without it, in turns.

Usage: python benchmarks/recorder_cost.py chromium|node [--rounds N] [--steps N]
Node needs the npm package `webgpu`. Each round starts a fresh browser or process, and the program times itself.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from playwright.async_api import async_playwright

from tpext.recorder import MODULE, browser
from tpext.recorder.driver import Options, record
from tpext.recorder.serve import reachable

PROGRAMS = Path(__file__).with_name("webgpu")
WAYS = ("unrecorded", "recorded", "no timestamps")


async def unrecorded(url: str) -> str:
    async with async_playwright() as playwright:
        chromium = await browser.launch(playwright, None, headed=False, software=False, flags=())
        await browser.warm_up(chromium)
        page = await chromium.new_page()
        await page.goto(url)
        return str(await (await page.wait_for_function("globalThis.result", polling=500)).json_value())


def in_chromium(way: str, steps: int, output: Path) -> str:
    with reachable(f"{PROGRAMS}?{steps}") as url:
        if way == "unrecorded":
            return asyncio.run(unrecorded(url))
        record(url, Options(output, timeout=60, timestamps=way == "recorded"))
    return str(next(json.loads(line)["name"] for line in output.read_text().splitlines() if "phase_end" in line))


def in_node(way: str, steps: int, output: Path) -> str:
    options = ["--import", "data:text/javascript,globalThis.tpextRecorderOptions={timestamps:false}"]
    flags = (options if way == "no timestamps" else []) + (["--import", str(MODULE)] if way != "unrecorded" else [])
    command = ["node", *flags, str(PROGRAMS / "node.mjs"), str(steps)]
    return subprocess.check_output(command, env=os.environ | {"TPEXT_RECORDING": str(output)}, text=True, timeout=60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runtime", choices=["chromium", "node"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=400)
    arguments = parser.parse_args()
    run = in_chromium if arguments.runtime == "chromium" else in_node
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "recording.jsonl"
        rounds = [{way: json.loads(run(way, arguments.steps, output)) for way in WAYS} for _ in range(arguments.rounds)]
    print(f"{'ms a step':24}{'best':>8}{'median':>8}{'worst':>8}   cost of the median")
    for program in rounds[0]["unrecorded"]:
        base = statistics.median(means["unrecorded"][program] for means in rounds)
        for way in WAYS:
            times = [means[way][program] for means in rounds]
            median = statistics.median(times)
            print(f"{program:9}{way:15}{min(times):8.2f}{median:8.2f}{max(times):8.2f}   {median / base - 1:+.1%}")


if __name__ == "__main__":
    main()
