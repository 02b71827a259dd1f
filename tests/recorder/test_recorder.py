"""The recorder in real headless Chromium, on the pages in tests/recorder/pages."""

import asyncio
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
from helpers import ROOT, load, rows

from tpext.base.errors import Error
from tpext.recorder import MODULE, bundle, redact
from tpext.recorder.capture import Capture
from tpext.recorder.serve import reachable

if os.environ.get("CI") != "true":
    pytest.importorskip("playwright")

from playwright.async_api import async_playwright

from tpext.recorder.browser import launch, system_browser
from tpext.recorder.driver import Options, record

pytestmark = pytest.mark.skipif(not system_browser() and os.environ.get("CI") != "true", reason="no Chromium")

PAGES = Path(__file__).parent / "pages"
NODE_MODULES = ROOT / "node_modules"
needs_npm = pytest.mark.skipif(not NODE_MODULES.is_dir() and os.environ.get("CI") != "true", reason="needs `npm ci`")
SCHEMA = json.loads((ROOT / "schemas/formats/recording.json").read_text())


class Recording:
    def __init__(self, page, folder, **options):
        self.path = folder / "recording.jsonl"
        self.result = record(page, Options(self.path, **{"timeout": 60, "software": True, **options}))
        self.lines = [json.loads(line) for line in self.path.read_text().splitlines()]
        self.labels = {line["id"]: line.get("label") for line in self.events("create")}

    def events(self, event):
        return [line for line in self.lines if line["event"] == event]

    def query(self, sql):
        with load(self.path) as trace:
            return rows(trace, sql)

    def named(self, ids):
        return sorted(self.labels[id] for id in ids)


def page_with(folder, script):
    """A page that has a `device`, runs `script`, and does not signal its end."""
    (folder / "index.html").write_text(
        '<link rel="icon" href="data:,"><script type="module">'
        f"const device = await (await navigator.gpu.requestAdapter()).requestDevice();{script}</script>"
    )
    return str(folder)


@pytest.fixture(scope="module")
def compute(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compute")
    return Recording(f"{PAGES}?compute", folder, chromium_trace=folder / "chromium.pftrace")


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    return Recording(f"{PAGES}/index.html?render", tmp_path_factory.mktemp("render"))


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    return Recording(f"{PAGES}?workers", tmp_path_factory.mktemp("workers"))


def test_every_line_follows_the_schema(compute, render, workers):
    validator = jsonschema.Draft202012Validator(SCHEMA)
    shapes = {(line["event"], *line): line for line in compute.lines + render.lines + workers.lines}
    assert [error.instance for line in shapes.values() for error in validator.iter_errors(line)] == []


def test_compute_page_has_each_call_and_none_of_the_recorders_own(compute):
    assert compute.result.ending == "finished"
    once = {"start": 1, "device": 1, "shader": 1, "pipeline": 1, "work_done": 1, "stop": 1}
    each_step = {"phase_begin": 1, "phase_end": 1, "write": 1, "copy": 1, "submit": 1, "map": 1}
    each_step |= {"bind": 3, "pass": 3, "dispatch": 3, "gpu_time": 4}
    expected = once | {event: 3 * count for event, count in each_step.items()} | {"create": 8, "destroy": 7}
    assert Counter(line["event"] for line in compute.lines if line["event"] not in ("stack", "own")) == expected
    assert [line["size"] for line in compute.events("create")] == [1024] * 5 + [256] * 3


EDGES = """
    SELECT signal.name, waiter.name, primitive, count(*)
    FROM sync_edge JOIN slice AS signal ON signal.id = signal_id JOIN slice AS waiter ON waiter.id = wait_id
    GROUP BY ALL ORDER BY ALL"""
FAULTS = "SELECT name FROM stats WHERE value > 0 AND severity IN ('error', 'data_loss')"


def test_compute_page_gives_its_stages_edges_and_memory(compute):
    assert compute.query(FAULTS) == []
    assert compute.query("SELECT status FROM clock_alignment") == [("bounded",)]
    stages = compute.query("SELECT stage_name FROM launch_latency WHERE latency > 0 ORDER BY stage_ts")
    assert [name for (name,) in stages] == ["first", "second", "copyBufferToBuffer", "aside"] * 3
    # From the second step on, each pass also follows its own earlier write.
    assert compute.query(EDGES) == [
        ("aside", "aside", "barrier", 2),
        ("aside", "mapAsync", "map", 3),
        ("aside", "onSubmittedWorkDone", "work_done", 1),
        ("first", "first", "barrier", 2),
        ("first", "second", "barrier", 3),
        ("second", "copyBufferToBuffer", "barrier", 3),
        ("second", "second", "barrier", 2),
    ]
    assert compute.query("SELECT peak_bytes, new_bytes FROM memory WHERE phase = 'step 2'") == [(5376, 256)]
    assert compute.query("SELECT made_by, bytes FROM buffer_leaks") == [("y", 1024)]


def test_chromiums_trace_has_each_submit_after_the_pages(compute):
    delays = """
        SELECT dawn.ts - page.ts FROM flow
        JOIN slice AS page ON page.id = slice_out JOIN slice AS dawn ON dawn.id = slice_in
        WHERE page.name = 'submit' AND dawn.name = 'Queue::Submit'"""
    with load(compute.result.files, merge=True) as trace:
        assert [0 < delay < 10**10 for (delay,) in rows(trace, delays)] == [True] * 3
        assert rows(trace, "SELECT status FROM clock_alignment") == [("bounded",)]


def test_an_animation_on_a_canvas_is_timed_up_to_its_last_frame(tmp_path):
    script = """
        const canvas = document.body.appendChild(document.createElement("canvas")).getContext("webgpu");
        canvas.configure({device, format: navigator.gpu.getPreferredCanvasFormat()});
        for (globalThis.frame = 0; ; globalThis.frame++) {
          await new Promise(requestAnimationFrame);
          const encoder = device.createCommandEncoder();
          const view = canvas.getCurrentTexture().createView();
          encoder.beginRenderPass({colorAttachments: [{view, loadOp: "clear", storeOp: "store"}]}).end();
          device.queue.submit([encoder.finish()]);
        }"""
    options = {"until": "globalThis.frame >= 3", "chromium_trace": tmp_path / "chromium.pftrace"}
    recording = Recording(page_with(tmp_path, script), tmp_path, **options)
    frames = len(recording.events("submit"))
    assert frames >= 3
    assert recording.query("SELECT name FROM gpu_render_stage") == [("render pass",)] * frames
    links = """
        SELECT count(DISTINCT dawn.id) FROM flow
        JOIN slice AS page ON page.id = slice_out JOIN slice AS dawn ON dawn.id = slice_in
        WHERE page.name = 'submit' AND dawn.name = 'Queue::Submit' AND dawn.ts > page.ts"""
    with load(recording.result.files, merge=True) as trace:
        assert rows(trace, links) == [(frames,)]


def test_render_page_gives_its_stages_and_edges(render):
    assert render.query(FAULTS) == []
    kinds = render.query("SELECT kind, count(*) FROM gpu_render_stage GROUP BY ALL ORDER BY ALL")
    assert kinds == [("copy", 2), ("render", 4)]
    assert [edge for edge in render.query(EDGES) if edge[0] != edge[1]] == [
        ("copyBufferToBuffer", "mapAsync", "map", 2),
        ("shadow", "scene", "barrier", 2),
    ]


def test_reads_and_writes_come_from_the_shader_under_an_automatic_layout(compute):
    uses = [(p["label"], compute.named(p["reads"]), compute.named(p["writes"])) for p in compute.events("pass")]
    assert uses[:3] == [("first", ["a"], ["b"]), ("second", ["b"], ["c"]), ("aside", ["x"], ["y"])]


def test_render_page_has_textures_draws_and_bundles(render):
    sizes = {line["label"]: line["size"] for line in render.events("create")}
    assert sizes["shadow"] == 32 * 32 * 4
    assert sizes["scene"] == (64 * 16 + 32 * 8 + 16 * 4) * 4
    passes = [(p["calls"], render.named(p["reads"]), render.named(p["writes"])) for p in render.events("pass")]
    assert passes == [(5, ["vertices"], ["shadow"]), (2, ["shadow", "vertices"], ["scene"])] * 2
    assert [line["cause"] for line in render.events("destroy")] == ["device"] * 5


def test_the_pages_own_timestamps_are_shared_even_when_it_reuses_them(render):
    borrowed = [f"saw {t['begin_ns']} {t['end_ns']}" for t in render.events("gpu_time") if t.get("borrowed")]
    seen_by_page = [line["name"] for line in render.events("measure") if line["name"].startswith("saw")]
    assert borrowed[1::2] == seen_by_page
    assert len(set(borrowed)) == 4


def test_module_nested_and_blob_workers_are_reached(workers):
    contexts = [line["context"] for line in workers.events("start") if line["kind"] == "worker"]
    assert len(contexts) == 3
    assert Counter(line["context"] for line in workers.events("pass")) == dict.fromkeys(contexts, 3)
    assert workers.events("note") == []
    assert Counter(line["context"] for line in workers.events("gpu_time")) == dict.fromkeys(contexts, 4)


@pytest.mark.parametrize(("send", "stop"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_ctrl_c_or_sigterm_ends_the_command_and_keeps_the_recording(tmp_path, send, stop):
    page = page_with(tmp_path, "device.createBuffer({size: 48, usage: 64});")
    output = tmp_path / "out.jsonl"
    command = [sys.executable, "-m", "tpext", "record", page, "-o", output, "--software", "--timeout", "60"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        while process.poll() is None and not (output.exists() and '"create"' in output.read_text()):
            time.sleep(0.05)
        send(process.pid, stop)  # a terminal sends Ctrl-C to the whole group
        told = process.communicate(timeout=30)[1]
        assert "recorded: 1 buffers" in told and "tpext diff" in told and "did not finish" not in told
    assert process.returncode == 0
    assert json.loads(output.read_text().splitlines()[-1])["reason"] == "driver"


def test_a_crash_keeps_what_came_before(tmp_path):
    crashed = Recording(f"{PAGES}?crash", tmp_path, browser_args=["--js-flags=--max-old-space-size=64"])
    assert crashed.result.ending == "crashed"
    assert len(crashed.events("gpu_time")) == 4


def test_more_passes_than_queries_and_a_failed_submit(tmp_path):
    script = """
        const submit = (passes, spoil) => {
          const encoder = device.createCommandEncoder();
          for (let i = 0; i < passes; i++) encoder.beginComputePass().end();
          if (spoil) encoder.popDebugGroup();
          device.queue.submit([encoder.finish()]);
          return device.queue.onSubmittedWorkDone();
        };
        await submit(2100);
        await submit(1, true);
        globalThis.over = true;"""
    recording = Recording(page_with(tmp_path, script), tmp_path, until="globalThis.over")
    assert recording.result.ending == "until"
    times = {line["pass"]: int(line["begin_ns"]) for line in recording.events("gpu_time")}
    assert sorted(times) == list(range(1, 2101))
    assert sorted(times, key=times.get) == sorted(times)
    assert any("first WebGPU error" in note for note in recording.result.notes)


def test_without_timestamps_there_is_a_note_and_garbage_is_seen(tmp_path):
    script = """
        const make = (label) => device.createBuffer({label, size: 16, usage: GPUBufferUsage.UNIFORM});
        const layout = device.createBindGroupLayout({entries: [{binding: 0, visibility: 4, buffer: {}}]});
        (() => {
          make("garbage");
          const entries = [{binding: 0, resource: make("bound")}];
          globalThis.group = device.createBindGroup({layout, entries});
        })();
        await gc({type: "major", execution: "async"});
        setTimeout(() => location.assign("next.html"), 200);"""
    (tmp_path / "next.html").write_text("<script>tpextRecorder.finish()</script>")
    flags = ["--js-flags=--expose-gc"]
    recording = Recording(page_with(tmp_path, script), tmp_path, timestamps=False, browser_args=flags)
    assert recording.named(line["id"] for line in recording.events("collected")) == ["garbage"]
    assert [line["code"] for line in recording.events("note")] == ["no_timestamps"]
    assert [line["reason"] for line in recording.events("stop")] == ["gone", "page"]


@needs_npm
def test_the_joined_script_declares_each_name_once():
    """In a module, unlike in a function, a second function of one name is an error."""
    code = bundle.script().partition("return;")[2].rpartition("})();")[0]
    checked = subprocess.run(["node", "--check", "--input-type=module"], input=code, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr, "function log(" in code) == (0, "", True)


SAVE = "tpextRecorder.save('my.jsonl');"
ALLOCATE = "(await (await navigator.gpu.requestAdapter()).requestDevice()).createBuffer({size: 48, usage: 64});"


@pytest.mark.parametrize(
    "html",
    [
        pytest.param(f"<script type=module>import './recorder.js'; {ALLOCATE} {SAVE}</script>", id="import"),
        pytest.param(f"<script src=recorder.js></script><script type=module>{ALLOCATE} {SAVE}</script>", id="tag"),
        pytest.param(
            """<script>new Worker('worker.js').onmessage = ({data}) =>
            Object.assign(document.createElement('a'), {href: data, download: 'my.jsonl'}).click();</script>""",
            id="importScripts",
        ),
    ],
)
def test_a_page_can_load_the_recorder_and_save_its_file(tmp_path, html):
    from playwright.sync_api import sync_playwright

    command = [sys.executable, "-c", "import tpext.recorder as r; print(r.SCRIPT)"]
    named = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"TMPDIR": str(tmp_path)}, text=True)
    shutil.copy(named.strip(), tmp_path)
    (tmp_path / "index.html").write_text(html)
    (tmp_path / "worker.js").write_text(
        f"""importScripts("recorder.js");
        (async () => {{ {ALLOCATE} postMessage(URL.createObjectURL(await tpextRecorder.finish())); }})();"""
    )
    with reachable(str(tmp_path)) as url, sync_playwright() as playwright:
        flags = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=system_browser(), args=flags).new_page()
        with page.expect_download() as download:
            page.goto(url)
        lines = [json.loads(line) for line in download.value.path().read_text().splitlines()]
        assert download.value.suggested_filename == "my.jsonl"
    assert [(line["event"], line.get("size")) for line in lines[1:] if line["event"] != "stack"] == [
        ("device", None),
        ("create", 48),
        ("stop", None),
    ]


def test_onnxruntime_output_is_kept_apart_from_the_console_and_the_recording(tmp_path):
    capture = Capture(tmp_path / "run.jsonl", lambda ending: None)
    event, kernel = '{"cat" : "Node","pid" :42}', '[profiling] kernel "1|Add|a|Add" execution time: 3 ns'
    for text in ("hello", "[", event, "a warning", "]", "]", kernel):
        capture.console(text)
    capture.lines('{"event":"submit"}\n{"event":"onnxruntime","record":{"kernelId":1}}\n', None)
    capture.close()
    assert {path.name: path.read_text() for path in capture.written} == {
        "run.jsonl": '{"event":"submit"}\n',
        "run.ort-profile.txt": f"[\n{event}\n]\n",
        "run.ort-kernels.txt": f"{kernel}\n",
        "run.ort-records.jsonl": '{"kernelId": 1}\n',
    }


@pytest.mark.parametrize(
    ("page", "options", "message"),
    [
        ("missing.html", {}, "missing.html: no such file or folder"),
        (str(PAGES.parent), {}, "has no index.html"),
        (str(PAGES), {"browser": "no-such-browser"}, "no-such-browser: no such program"),
        (str(PAGES), {"until": "1 +"}, "--until is not a JavaScript expression"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(tmp_path, page, options, message):
    with pytest.raises(Error, match=message):
        record(page, Options(tmp_path / "recording.jsonl", **options))
    assert not list(tmp_path.iterdir())


def result_of(recording):
    (name,) = {line["name"] for line in recording.lines if line.get("name", "").startswith("RESULT ")}
    return json.loads(name.removeprefix("RESULT "))


def test_a_page_sees_the_same_with_and_without_the_recorder(tmp_path):
    async def unrecorded(url):
        async with async_playwright() as playwright:
            page = await (await launch(playwright, None, headed=False, software=True, flags=())).new_page()
            await page.goto(url)
            return await (await page.wait_for_function("globalThis.result")).json_value()

    page = f"{PAGES}/spec/page_changes.html"
    with reachable(page) as url:
        assert result_of(Recording(page, tmp_path)) == asyncio.run(unrecorded(url))


@pytest.mark.parametrize("page", ["iterators", "submit_order"])
def test_barriers_follow_what_the_spec_allows(tmp_path, page):
    assert Recording(f"{PAGES}/spec/{page}.html", tmp_path).query(EDGES) == [
        ("consumer", "onSubmittedWorkDone", "work_done", 1),
        ("producer", "consumer", "barrier", 1),
    ]


def test_a_failed_allocation_takes_no_memory(tmp_path):
    recording = Recording(f"{PAGES}/spec/failed_allocation.html", tmp_path)
    assert recording.query("SELECT label, size FROM gpu_buffer") == [("fallback", 256)]
    assert recording.query("SELECT kind, bytes, location FROM gpu_error") == [
        ("validation", 8 << 30, f"buffer common.js:{line_of('spec/common.js', 'createBuffer')}")
    ]


def test_a_bundle_keeps_its_buffer(tmp_path):
    recording = Recording(f"{PAGES}/spec/bundle_keeps_buffer.html", tmp_path, browser_args=["--js-flags=--expose-gc"])
    assert recording.query("SELECT freed_by FROM gpu_buffer WHERE label = 'mesh'") == [(None,)]
    assert recording.query("SELECT bytes FROM gpu_render_stage WHERE kind = 'copy'") == [(4096,)]


def line_of(name, text):
    return next(number for number, line in enumerate((PAGES / name).read_text().splitlines(), 1) if text in line)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """tests/recorder/pages/built/, bundled with a package and minified."""
    folder = shutil.copytree(PAGES / "built", tmp_path_factory.mktemp("built") / "site")
    (folder / "node_modules").mkdir()
    (folder / "engine.js").rename(folder / "node_modules/engine.js")
    options = ["--bundle", "--minify", "--format=esm", "--sourcemap", "--outfile=out/app.js"]
    subprocess.run([NODE_MODULES / ".bin/esbuild", "app.js", *options], cwd=folder, check=True, capture_output=True)
    return Recording(str(folder), folder, until="globalThis.over")


@needs_npm
def test_source_maps_lead_to_the_users_own_line(built):
    assert built.query("SELECT location, split_part(stack, chr(10), 1) FROM gpu_buffer") == [
        (f"loadLevel app.js:{line_of('built/app.js', '= allocate(')}", "allocate node_modules/engine.js:3")
    ]


@needs_npm
def test_pipelines_debug_groups_and_errors_are_recorded(built):
    validator = jsonschema.Draft202012Validator(SCHEMA)
    assert [error.instance for line in built.lines for error in validator.iter_errors(line)] == []
    pipelines = built.query("SELECT name, is_async, dur > 0, wgsl FROM gpu_pipeline")
    codes = ["@compute @workgroup_size(1) fn cull() {}", "@compute @workgroup_size(2) fn sort() {}"]
    hashes = [hashlib.md5(code.encode()).hexdigest()[:8] for code in codes]
    assert pipelines == [(f"cull #{hashes[0]}", True, True, codes[0]), (f"sort #{hashes[1]}", True, True, codes[1])]
    with load(built.path) as trace:
        groups = rows(trace, "SELECT name, stages FROM operators WHERE name = 'Culling'", by="annotation")
    assert groups == [("Culling", 4)]  # the third frame's two passes were rejected
    assert built.query("SELECT name FROM phase") == [("frame 0",), ("frame 1",), ("frame 2",)]
    assert built.query("SELECT DISTINCT kind, location FROM gpu_error") == [
        ("validation", f"drawFrame app.js:{line_of('built/app.js', 'queue.submit')}")
    ]
    assert built.query(FAULTS) == built.query("FROM orphans") == []


def test_an_exception_is_told_at_once_and_an_until_that_never_came_true_at_the_end(tmp_path):
    notes = []

    def on_note(note):
        notes.append(note)
        if "threw" in note:
            signal.raise_signal(signal.SIGINT)

    options = Options(tmp_path / "out.jsonl", until="missing.done", timeout=60, software=True)
    result = record(page_with(tmp_path, "throw new Error('broken');"), options, on_note=on_note)
    assert result.ending == "interrupted"
    assert any(note.startswith("the page threw Error: broken, at http") for note in notes)
    assert notes[-1].startswith("--until never came true")


def test_a_pop_up_is_recorded_from_its_first_call(tmp_path):
    (tmp_path / "popup").mkdir()
    script = """
        const encoder = device.createCommandEncoder();
        encoder.beginComputePass().end();
        device.queue.submit([encoder.finish()]);
        globalThis.over = true;"""
    page_with(tmp_path / "popup", script)
    recording = Recording(page_with(tmp_path, "open('popup/');"), tmp_path, until="globalThis.over")
    assert (len(recording.events("device")), len(recording.events("gpu_time"))) == (2, 1)


def run_in_node(folder, script, backend="null"):
    """Records `script`, which has a `device` and starts on line 4. Dawn's null backend needs no driver."""
    (folder / "node_modules").symlink_to(NODE_MODULES)
    (folder / "script.mjs").write_text(
        f"""import {{ create }} from "webgpu";
        const gpu = create(["backend={backend}"]);
        const device = await (await gpu.requestAdapter()).requestDevice();
        {script}
        process.exit();"""
    )
    subprocess.run(["node", "--import", MODULE, "script.mjs"], cwd=folder, check=True, timeout=60)


@needs_npm
def test_one_import_records_a_node_script(tmp_path):
    script = """const encoder = device.createCommandEncoder();
        encoder.clearBuffer(device.createBuffer({ size: 48, usage: 8 }));
        device.queue.submit([encoder.finish()]);
        await device.queue.onSubmittedWorkDone();"""
    run_in_node(tmp_path, script)
    with load(tmp_path / "recording.jsonl") as trace:
        assert rows(trace, "SELECT size, location FROM gpu_buffer") == [(48, f"(anonymous) {tmp_path}/script.mjs:5")]
        assert rows(trace, "SELECT name FROM host_launch") == [("clearBuffer",)]
        assert rows(trace, "SELECT value FROM stats WHERE name = 'tpext_recording_unfinished'") == [(0,)]


FAULT_FINDINGS = """
    SELECT finding, location FROM diagnose
    WHERE finding IN ('late_pipeline', 'buffer_leak', 'blocking_sync', 'sync_bound', 'gpu_error', 'unhealthy_trace')
    ORDER BY finding"""


@needs_npm
@pytest.mark.parametrize("query", ["?faults", ""])
def test_a_three_js_scene_has_its_faults_named_with_their_lines(tmp_path, query):
    folder = shutil.copytree(PAGES / "three", tmp_path / "site")
    (folder / "node_modules").symlink_to(NODE_MODULES)
    recording = Recording(f"{folder}{query}", tmp_path, timeout=240)
    draws, reads = (f"tick scene.js:{line_of('three/scene.js', mark)}" for mark in ("// draws", "// reads"))
    counted = result_of(recording)
    with load(recording.path) as trace:
        faults = [("blocking_sync", reads), ("buffer_leak", draws), ("late_pipeline", draws)]
        assert rows(trace, FAULT_FINDINGS) == (faults if query else [])
        assert rows(trace, "SELECT frame, draws FROM frames") == [
            (f"frame {number}", count) for number, count in enumerate(counted["draws"])
        ]
        floors = "FROM gpu_buffer WHERE extent = '256x256x1'"
        uploaded = f"SELECT sum(bytes) FROM gpu_upload WHERE buffer_id IN (SELECT id {floors})"
        assert rows(trace, f"SELECT sum(size), ({uploaded}) {floors}") == [(counted["bytes"],) * 2]
        late = rows(trace, "SELECT pipeline LIKE '%lava%', phase FROM pipelines WHERE is_late")
        assert late == ([(True, "frame 8")] if query else [])


URLS = {
    "https://user:SECRET@host/a@1/b.js?token=SECRET#SECRET": "https://host/a@1/b.js",
    "at f (blob:http://host/id#SECRET:3:14)": "at f (blob:http://host/id:3:14)",
    'no "wss://host/?SECRET\\SECRET", nor model.onnx?sig=SECRET&b=SECRET.': 'no "wss://host/", nor model.onnx.',
    "pass #2, or not? a@b": "pass #2, or not? a@b",
}


def test_no_file_or_message_of_a_recording_holds_a_urls_secrets(tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "worker.js").write_text(
        """const device = await (await navigator.gpu.requestAdapter()).requestDevice();
        device.createBuffer({label: name, size: 4, usage: 64});
        postMessage(0);
        //# sourceMappingURL=missing.map?token=SECRET"""
    )
    script = f"""
        for (const label of {json.dumps(list(URLS))}) device.createBuffer({{label, size: 4, usage: 64}});
        device.createBuffer({{label: location.href, size: 4, usage: 0}});
        performance.measure(location.href);
        const worker = new Worker("worker.js?token=SECRET", {{type: "module", name: location.href}});
        worker.onmessage = () => globalThis.over = true;
        await device.queue.onSubmittedWorkDone();
        throw new Error(location.href);"""
    trace = tmp_path / "chromium.pftrace"
    page = f"{page_with(site, script)}?token=SECRET#SECRET"
    recording = Recording(page, tmp_path, until="globalThis.over", chromium_trace=trace)
    assert [path.name for path in recording.result.files if b"SECRET" in path.read_bytes()] == []
    assert [note for note in recording.result.notes if "SECRET" in note] == []
    assert [line["label"] for line in recording.events("create")][: len(URLS)] == list(URLS.values())
    assert recording.query("SELECT count(*) FROM gpu_buffer WHERE location LIKE '%worker.js:2'") == [(1,)]
    with load(trace) as chromium:
        assert rows(chromium, FAULTS) == []
        assert rows(chromium, "SELECT count(*) FROM slice WHERE name LIKE 'http://%/\\_\\_%' ESCAPE '\\'") == [(1,)]


@needs_npm
def test_the_recorder_alone_redacts_as_the_command_does(tmp_path):
    run_in_node(
        tmp_path, f"for (const label of {json.dumps(list(URLS))}) device.createBuffer({{label, size: 4, usage: 64}});"
    )
    with load(tmp_path / "recording.jsonl") as trace:
        labels = [label for (label,) in rows(trace, "SELECT label FROM gpu_buffer ORDER BY id")]
    assert labels == list(map(redact.text, URLS)) == list(URLS.values())


@pytest.mark.parametrize(
    ("uid", "url", "flags", "is_refused"),
    [
        (0, "https://remote.invalid/?token=SECRET", [], True),
        (0, "http://localhost.invalid/", [], True),
        (0, "http://remote.invalid\\@localhost/", [], True),
        (0, "https://remote.invalid/", ["--no-sandbox"], False),
        (0, "http://localhost:5173/", [], False),
        (0, "http://[::1]:5173/", [], False),
        (1000, "https://remote.invalid/", [], False),
    ],
)
def test_a_remote_page_runs_without_a_sandbox_only_on_request(tmp_path, monkeypatch, uid, url, flags, is_refused):
    """The browser does not exist, so no page is ever asked for."""
    monkeypatch.setattr(os, "geteuid", lambda: uid)
    with pytest.raises(Error, match="as root Chromium has no sandbox" if is_refused else "no such program") as raised:
        record(url, Options(tmp_path / "recording.jsonl", browser="no-such-browser", browser_args=flags))
    assert "SECRET" not in str(raised.value)


def test_a_missing_sandbox_is_warned_of(compute):
    assert sum("no sandbox" in note for note in compute.result.notes) == (os.geteuid() == 0)


def test_a_page_can_make_a_query_set_under_chromiums_other_timestamp_feature(tmp_path):
    recording = Recording(f"{PAGES}/spec/inside_passes.html", tmp_path)
    assert [line["name"] for line in recording.events("measure")] == ["query set made"]


@needs_npm
def test_onnxruntimes_default_bundle_runs_a_model_with_profiling_on(tmp_path):
    shutil.copy(PAGES / "onnxruntime.html", tmp_path / "index.html")
    shutil.copy(ROOT / "examples/onnxruntime_web/model.onnx", tmp_path)
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    recording = Recording(str(tmp_path), tmp_path, timeout=240)
    assert [note for note in recording.result.notes if "threw" in note or "error" in note] == []
    kernels = result_of(recording)
    assert len(recording.events("dispatch")) == kernels > 0
    assert len((tmp_path / "recording.ort-records.jsonl").read_text().splitlines()) == kernels
    assert recording.query(FAULTS) == []
    assert recording.query("SELECT count(*) FROM gpu_render_stage WHERE kind = 'compute'") == [
        (len(recording.events("pass")),)
    ]


ONE_PASS = """
    const encoder = device.createCommandEncoder();
    encoder.beginComputePass().end();
    device.queue.submit([encoder.finish()]);"""


def test_a_shared_worker_is_recorded(tmp_path):
    device = "const device = await (await navigator.gpu.requestAdapter()).requestDevice();"
    (tmp_path / "worker.js").write_text(f"{device}{ONE_PASS} new BroadcastChannel('c').postMessage(0);")
    script = """
        (globalThis.channel = new BroadcastChannel("c")).onmessage = () => globalThis.over = true;
        globalThis.worker = new SharedWorker("worker.js", {type: "module"});"""
    recording = Recording(page_with(tmp_path, script), tmp_path, until="globalThis.over")
    assert recording.query("SELECT count(*) FROM gpu_render_stage") == [(1,)]


def test_a_pass_with_one_timestamp_of_the_pages_is_timed(tmp_path):
    script = """
        const adapter = await navigator.gpu.requestAdapter();
        const timed = await adapter.requestDevice({requiredFeatures: ["timestamp-query"]});
        const querySet = timed.createQuerySet({type: "timestamp", count: 2});
        const encoder = timed.createCommandEncoder();
        encoder.beginComputePass({label: "first", timestampWrites: {querySet, beginningOfPassWriteIndex: 0}}).end();
        encoder.beginComputePass({label: "last", timestampWrites: {querySet, endOfPassWriteIndex: 1}}).end();
        timed.queue.submit([encoder.finish()]);
        tpextRecorder.finish();"""
    recording = Recording(page_with(tmp_path, script), tmp_path)
    assert recording.query("SELECT name FROM gpu_render_stage ORDER BY ts") == [("first",), ("last",)]
    assert recording.events("error") == recording.query(FAULTS) == []


@needs_npm
def test_gpu_times_that_an_exit_cuts_off_are_counted(tmp_path):
    run_in_node(tmp_path, ONE_PASS)
    with load(tmp_path / "recording.jsonl") as trace:
        assert rows(trace, FAULTS) == [("tpext_recording_work_untimed",)]


@needs_npm
def test_dawn_does_not_round_gpu_times(tmp_path, monkeypatch):
    drivers = [
        path for folder in ("/usr/lib", "/opt/google") for path in Path(folder).glob("chrom*/vk_swiftshader_icd.json")
    ]
    if not drivers:
        pytest.skip("needs Chromium's SwiftShader")
    monkeypatch.setenv("VK_ICD_FILENAMES", str(drivers[0]))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(drivers[0].parent))  # for Chromium's libvulkan
    run_in_node(tmp_path, f"for (let i = 0; i < 4; i++) {{{ONE_PASS}}} await tpextRecorder.finish();", "vulkan")
    with load(tmp_path / "recording.jsonl") as trace:
        coarse = "SELECT count(*), (SELECT value FROM stats WHERE name = 'tpext_clock_coarse') FROM gpu_render_stage"
        assert rows(trace, coarse) == [(4, 0)]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return Recording(f"{PAGES}/scene.html", tmp_path_factory.mktemp("scene"), until="document.title == 'done'")


def test_a_scene_with_three_mistakes_gets_all_three_each_with_its_function(scene):
    found = scene.query("""SELECT finding, split_part(location, ' ', 1) FROM diagnose
        WHERE regexp_matches(finding, 'reuse|upload|bundle') ORDER BY 1""")
    assert found == [
        ("merge_uploads", "moveObject"),
        ("reuse_bind_groups", "bindObject"),
        ("upload_less", "uploadTerrain"),
    ]


def test_tallies_lose_no_call(scene):
    jsonschema.validate(next(line for line in scene.events("write") if "busy" in line), SCHEMA)
    jsonschema.validate(next(line for line in scene.events("bind") if "busy" in line), SCHEMA)
    assert len(scene.events("bind")) + len(scene.events("write")) < 1000
    assert scene.query("SELECT sum(calls), sum(bytes) FROM gpu_upload") == [(2010, 10 * (8_000_000 + 200 * 16))]
    assert scene.query("SELECT sum(calls) FROM gpu_repeat WHERE kind = 'object'") == [(9 * 200,)]
