"""The manual is current, its links lead somewhere, and its commands run."""

import ast
import gzip
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import threading
import tomllib
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from fleets import ingest_here
from helpers import FIXTURES, ROOT, load, rows

from benchmarks.jobs import Job
from tpext.cli import COMMANDS, command_parser, main

README = ROOT / "README.md"
PAGES = {path: path.read_text("utf-8") for path in [README, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
INSTALL = re.compile(r"python3 -m venv \.venv && \.venv/bin/pip install -e (\S+) && \.venv/bin/")

# What the manual leaves to its reader.
TRAINING = """\
import torch
model = torch.nn.Linear(6, 2)
optimizer, loader = torch.optim.SGD(model.parameters(), 0.1), [torch.ones(5, 6)] * 100
def train(batch):
    model(batch).sum().backward()
    optimizer.step()
"""
NODE_SCRIPT = """\
import { create } from "webgpu";
const gpu = create(["backend=null"]);
const device = await (await gpu.requestAdapter()).requestDevice();
device.createBuffer({ size: 48, usage: 8 });
await tpextRecorder.finish();
process.exit();
"""
BROWSER = """\
import sys, urllib.parse, urllib.request
url = dict(urllib.parse.parse_qsl(sys.argv[1].partition("#!/?")[2]))["url"]
urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
"""


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(*kinds):
    return [(page, text) for page in PAGES for kind, text in BLOCK.findall(PAGES[page]) if kind in kinds]


def is_benchmark(text):
    return bool(re.match(r"python (-m )?benchmarks", text))


def prepared(script, folder, stack):
    """Puts into `folder` what a script's commands need, and gives the script with this machine's addresses."""
    for name in ("fixtures", "examples", "node_modules"):
        (folder / name).symlink_to(ROOT / name)
    # Installing is left to test_install.py and .ci/run. The tests' own command is only to find its plug-in.
    script = INSTALL.sub("", script).replace("pytest -n auto", "pytest -n auto --help")
    if "nsys " in script:
        (folder / "exported").write_bytes(gzip.decompress((FIXTURES / "nsys_streams.sqlite.gz").read_bytes()))
        script = f'nsys() {{ if [ "$1" = export ]; then mv exported "${{4%.nsys-rep}}.sqlite"; fi; }}\n{script}'
    elif "train.py" in script:
        pytest.importorskip("torch")
        (folder / "train.py").write_text(TRAINING + "for batch in loader:\n    train(batch)\n")
    if "app.py" in script:
        pytest.importorskip("wgpu")
        shutil.copy(ROOT / "tests/wgpu_py/app.py", folder)
        script = script.replace("app.py", "app.py 3")  # its number of steps
    if "ranks/" in script or "fleet" in script:
        files = Job(data=2, loader_us={1: 3000}).write(folder / "ranks")
    if "tcp://scheduler:8786" in script:
        ingest_here(files, folder / "fleet")
        local = {"host": "127.0.0.1", "protocol": "tcp", "worker_dashboard_address": "127.0.0.1:0"}
        scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        cluster = pytest.importorskip("distributed").LocalCluster(
            processes=False, n_workers=1, dashboard_address=None, scheduler_kwargs=scheduler, **local
        )
        script = script.replace("tcp://scheduler:8786", stack.enter_context(cluster).scheduler_address)
    if "tpext record" in script:
        pytest.importorskip("playwright")
        from tpext.recorder.browser import system_browser

        if not system_browser() and os.environ.get("CI") != "true":
            pytest.skip("no Chromium")
    if "localhost:5173" in script or "tpext open" in script:
        handler = partial(SimpleHTTPRequestHandler, directory=ROOT / "examples/ci")
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        address = f"http://127.0.0.1:{server.server_port}"
        (folder / "browser.py").write_text(BROWSER)
        script = script.replace("http://localhost:5173", address)
        script = script.replace("tpext open", f"BROWSER='python browser.py %s' tpext open --ui {address} --port 0")
    if "node " in script and "script.mjs" in script:
        if not (shutil.which("node") and (ROOT / "node_modules").is_dir()) and os.environ.get("CI") != "true":
            pytest.skip("needs `npm ci`")
        (folder / "script.mjs").write_text(NODE_SCRIPT)
        script += "test -s script.jsonl\n"
    return script


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(text, id=f"{name_of(page)}: {text[:40].splitlines()[0]}")
        for page, text in blocks("sh")
        if not is_benchmark(text)
    ],
)
def test_each_shell_block_runs(script, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    with ExitStack() as stack:
        command = ["bash", "-ec", prepared(script, tmp_path, stack)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert [name for name in re.findall(r"^tpext .* -o (\S+)", script, re.M) if not (tmp_path / name).exists()] == []


def sessions():
    """The commands with output, and those in a sentence, whose TRACE is any trace."""
    for _, text in blocks("console"):
        assert text.startswith("$ ")
        yield from (entry.partition("\n")[::2] for entry in re.split(r"^\$ ", text, flags=re.M)[1:])
    for line in sorted({line for text in PAGES.values() for line in re.findall(r"`(tpext [^`]* TRACE)`", text)}):
        yield line.replace("TRACE", "fixtures/train_before.json.gz"), ""


@pytest.mark.parametrize(("line", "shown"), [pytest.param(*one, id=one[0][:60]) for one in sessions()])
def test_a_command_prints_what_its_page_shows(line, shown, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    program, *arguments = shlex.split(line)
    assert (program, main(arguments)) == ("tpext", 3 if "FAILED" in shown else 0)
    words = " ".join(capsys.readouterr().out.split())
    assert words
    for shown_line in shown.splitlines():
        assert " ".join(shown_line.removesuffix("...").split()) in words


@pytest.mark.parametrize(("command", "is_whole"), [("query diagnose", True), ("diff", False)])
def test_the_readme_shows_the_plan_whole_and_the_proof_from_its_start(command, is_whole, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("COLUMNS", "100")
    [(line, shown)] = re.findall(rf"^\$ tpext ({command} .*)\n((?s:.*?))^```", PAGES[README], re.M)
    assert main(shlex.split(line)) == 0
    printed = capsys.readouterr().out
    assert shown == (printed if is_whole else printed[: printed.index("\nmetric")])


def test_no_command_hides_in_a_block_that_is_not_run():
    for page, text in PAGES.items():
        for kind, block in BLOCK.findall(text):
            assert kind in ("sh", "console") or not re.search(r"^(\$ |tpext |python |pip )", block, re.M), page


def test_commands_flags_and_extras_in_sentences_exist():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for page, text in PAGES.items():
        for command, rest in re.findall(r"`tpext (\w+)([^`]*)`", text):
            assert command in COMMANDS, page
            assert set(re.findall(r"--[\w-]+", rest)) <= command_parser(command)._option_string_actions.keys(), page
        assert set(re.findall(r'(?:the extra\s`|install (?:-e )?"\.\[)(\w+)', text)) <= extras.keys(), page


def test_the_benchmarks_take_the_flags_that_are_shown():
    """They run for minutes, on inputs of their own."""
    text = "\n".join(PAGES.values()).replace("\\\n", "")
    shown = re.findall(r"python (?:-m )?benchmarks[./](\w+)([^`\n]*)", text)
    assert shown
    for name, rest in shown:
        source = (ROOT / "benchmarks" / f"{name}.py").read_text() + (ROOT / "benchmarks/harness.py").read_text()
        assert [flag for flag in re.findall(r"--[\w-]+", rest) if f'"{flag}"' not in source] == [], name


def test_the_python_page_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for page, text in blocks("python"):
        ast.parse(text)
        if page.name == "python.md":
            exec(text, names)
    assert len(names["frame"]) == len(names["latency"]) == 3 and len(names["stalls"])
    names["trace"].close()


def test_the_capture_from_inside_a_program_runs(tmp_path):
    pytest.importorskip("torch")
    [text] = (text for _, text in blocks("python") if "tpext.capture" in text)
    command = [sys.executable, "-c", f"import tpext\n{TRAINING}{text}"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    with load(tmp_path / "trace.json.gz") as trace:
        assert rows(trace, "SELECT count(*) FROM slice WHERE name = 'aten::linear'") == [(5,)]


def test_the_example_analysis_runs(tmp_path):
    [text] = (text for _, text in blocks("sql") if text.startswith("-- question"))
    (tmp_path / "mine.sql").write_text(text)
    with load(FIXTURES / "perfetto_multistream.pftrace", library=[tmp_path]) as trace:
        [(total,)] = rows(trace, "SELECT sum(queued_dur) FROM launch_latency")
        assert sum(dur for _, dur in rows(trace, "mine")) == total > 0


def test_the_agents_settings_are_a_command():
    [text] = (text for _, text in blocks("json") if "mcpServers" in text)
    command, *arguments = json.loads(text)["mcpServers"]["tpext"]["args"]
    assert command_parser(command).parse_args(arguments).traces == arguments


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert PAGES[path] == text, "run `python docs/generate.py`"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", PAGES[page])):
        name, _, anchor = target.partition("#")
        path = page.parent / name if name else page
        assert path.exists() and (not anchor or anchor in anchors(path)), target
    assert page == README or f"]({name_of(page)})" in PAGES[README], "the README's table is the index"


def test_the_pages_that_code_names_exist():
    folders = ("tpext", "sql", "schemas", "tests", "benchmarks", "examples", "fuzz")
    suffixes = (".py", ".sql", ".h", ".c", ".mjs", ".js", ".schema", ".md", ".yml", ".html")
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in suffixes]
    texts = (path.read_text("utf-8") for path in files if "node_modules" not in path.parts)
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/]+\.md", text)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_each_producers_page_follows_the_template():
    for page in set(ROOT.glob("docs/capture/*.md")) - {ROOT / "docs/capture/files.md"}:
        assert re.findall(r"^## (.*)", PAGES[page], re.M) == ["Capture", "What is read", "Limits"], page
