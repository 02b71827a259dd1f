"""Runs the scenes of benchmarks/webgpu/mistakes.mjs before and after their fixes, and compares that with `diagnose`.

Usage: python benchmarks/advice_pairs.py node FOLDER
       python benchmarks/advice_pairs.py browser FOLDER COMMAND...    (a browser and its flags, which is given a URL)
       python benchmarks/advice_pairs.py table FOLDER
The first two need only Python's own library and a GPU. Each scene runs once with the recorder, and twice without.
"""

import gzip
import json
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from statistics import median
from typing import Any
from urllib.parse import urlencode

ROOT = Path(__file__).resolve().parents[1]
# Each scene's fix, its size where steps await their work, and one at which animation frames miss their refreshes.
SCENES = {
    "bind_groups": ("reuse_bind_groups", 1000, 10_000),
    "pipelines": ("reuse_pipelines", 4, 60),
    "buffers": ("reuse_resources", 200, 2500),
    "targets": ("reuse_resources", 2048, None),
    "small_writes": ("merge_uploads", 4000, 30_000),
    "large_buffer": ("upload_less", 16, 96),
    "large_texture": ("upload_less", 2048, None),
    "image": ("upload_less", None, 4096),
    "draws": ("render_bundle", 5000, 100_000),
    "late_read": ("read_back_later", 64, None),
}
COLD_FRAMES = 5

Case = dict[str, Any]


def cases(loop: str) -> Iterator[Case]:
    for scene, (_, *sizes) in SCENES.items():
        if size := sizes[loop == "animated"]:
            for way in ("plain", "recorded", "plain"):
                for version in ("before", "after"):
                    yield {"loop": loop, "scene": scene, "size": size, "version": version, "way": way}


def keep(folder: Path, runtime: str, case: Case, lengths: list[float], recording: str | None) -> None:
    name = f"{runtime}_{case['loop']}_{case['scene']}.{case['version']}"
    print(name, case["way"], f"{median(lengths[COLD_FRAMES:]):.2f} ms", flush=True)
    if recording:
        (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress(recording.encode(), mtime=0))
        return
    path = folder / "unrecorded_ms.json"
    times = json.loads(path.read_text()) if path.exists() else {}
    times.setdefault(name, []).append(round(median(lengths[COLD_FRAMES:]), 3))
    path.write_text(json.dumps(times))


def in_node(folder: Path) -> None:
    output = folder.resolve() / "recording.jsonl"
    for case in cases("awaited"):
        is_recorded = case["way"] == "recorded"
        imports = ["benchmarks/webgpu/polling.mjs"] * (case["scene"] == "late_read")
        imports += ["tpext/recorder/record.mjs"] * is_recorded
        command = ["node", *(f"--import=./{one}" for one in imports), "benchmarks/webgpu/pair.mjs", urlencode(case)]
        text = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"TPEXT_RECORDING": str(output)}, timeout=30)
        keep(folder, "node", case, json.loads(text), output.read_text() if is_recorded else None)
        output.unlink(missing_ok=True)


def in_browser(folder: Path, command: list[str]) -> None:
    todo = [{}, *cases("awaited"), *cases("animated")]  # the first measures what single calls cost
    queries, results = iter(map(urlencode, todo[1:])), Queue[dict[str, Any]]()

    class Handler(SimpleHTTPRequestHandler):
        def end_headers(self) -> None:  # these give the page a finer clock
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
            super().end_headers()

        def do_POST(self) -> None:
            results.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(next(queries, "").encode())

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=ROOT))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    browser = subprocess.Popen([*command, f"http://127.0.0.1:{server.server_port}/benchmarks/webgpu/pair.html"])
    try:
        for case in todo:
            result = results.get(timeout=30)
            if "text" in result:
                print(result["text"], flush=True)
            else:
                keep(folder, "browser", case, result["lengths"], result.get("recording"))
    finally:
        browser.terminate()


def table(folder: Path) -> None:
    sys.path.insert(0, str(ROOT))
    import tpext

    warnings.simplefilter("ignore", tpext.TraceWarning)

    def concrete(name: str) -> list[dict[str, Any]]:
        with tpext.load(folder / f"{name}.jsonl.gz") as trace:
            return list(trace.query("FROM diagnose WHERE kind = 'concrete'").to_pylist())

    times, errors = json.loads((folder / "unrecorded_ms.json").read_text()), []
    print("| pair | before | after | predicted | error | first finding | findings after |")
    for name in (name.removesuffix(".before") for name in times if name.endswith(".before")):
        before, after = median(times[f"{name}.before"]), median(times[f"{name}.after"])
        found, later = concrete(f"{name}.before"), concrete(f"{name}.after")
        fix = SCENES[name.split("_", 2)[2]][0]
        saving = next((row["saving_dur"] / 1e6 for row in found if row["fix"] == fix), 0)
        errors.append((before - saving - after) / before)
        first = found[0]["finding"] if found else ""
        print(
            f"| {name} | {before:.1f} | {after:.1f} | {before - saving:.1f} | {errors[-1]:+.0%} | {first} |",
            *(row["finding"] for row in later),
            "|",
        )
    print(f"The median error of the saving is {median(map(abs, errors)):.1%} of the frame.")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["node", place]:
            in_node(Path(place))
        case ["browser", place, *browser_command] if browser_command:
            in_browser(Path(place), browser_command)
        case ["table", place]:
            table(Path(place))
        case _:
            sys.exit(__doc__)
