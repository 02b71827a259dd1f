"""Files that change while they are read, and temporary files when the process is ended."""

import gzip
import itertools
import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time

import pytest
from helpers import FIXTURES, ROOT, load, rows, run_cli

import tpext
from tpext.base import scratch
from tpext.base.options import Progress
from tpext.cli.terminal import has_screen
from tpext.cli.terminal.progress import progress_bar
from tpext.sources.mapping import MappedFile

EVENTS = 9000
ARGS = "SELECT count(*), min(string_value[1]) FROM args WHERE key = 'args.note'"


def events(count, letter="x"):
    event = {"ph": "X", "name": "a", "pid": 1, "tid": 1, "dur": 1, "args": {"note": letter * 1000}}
    return "".join(json.dumps(event | {"ts": 2 * number}) + ",\n" for number in range(count))


@pytest.fixture
def large(tmp_path):
    """Large enough to be read in place, and not closed, as while it is being written."""
    (path := tmp_path / "large.json").write_text("[" + events(EVENTS))
    return path


def test_a_growing_file_answers_from_what_was_there(large):
    with load(large) as trace:
        with large.open("a") as file:
            file.write(events(100))
        assert rows(trace, ARGS) == [(EVENTS, "x")]


@pytest.mark.parametrize(("count", "cause"), [(10, "cut short"), (EVENTS, "has changed"), (EVENTS + 9, "has changed")])
def test_a_rewritten_file_is_refused(large, count, cause):
    with load(large) as trace:
        large.write_text("[" + events(count, "y"))
        os.utime(large, (1, 1))
        with pytest.raises(tpext.InputError, match=f"large.json: the file .*{cause}"):
            rows(trace, ARGS)


def as_tar(path):
    with tarfile.open(packed := path.with_suffix(".tar"), "w") as archive:
        archive.add(path, path.name)
    return packed


def as_gzip(path):
    (packed := path.with_suffix(".gz")).write_bytes(gzip.compress(path.read_bytes(), 0))
    return packed


def as_perfetto(path):
    content = (FIXTURES / "perfetto_multistream.pftrace").read_bytes()
    (packed := path.with_suffix(".pb")).write_bytes(content * (9_000_000 // len(content) + 1))
    return packed


@pytest.mark.parametrize("form", [lambda path: path, as_tar, as_gzip, as_perfetto])
def test_a_file_that_is_cut_under_any_pass_gives_one_line(large, form, monkeypatch):
    path, view = form(large), MappedFile.view
    content, left = path.read_bytes(), 0

    def view_and_cut(self):
        nonlocal left
        mapped, left = view(self), left - 1
        if not left:
            os.truncate(path, 5000)
        return mapped

    monkeypatch.setattr(MappedFile, "view", view_and_cut)
    for cut_at in range(1, 100):
        path.write_bytes(content)
        left = cut_at
        try:
            with load(path) as trace:
                rows(trace, ARGS)
        except tpext.InputError as error:
            assert str(error) == f"{path}: the file was cut short while it was being read; load it again"
        else:
            assert left > 0 and cut_at > 2
            return
    pytest.fail("the file is read too many times")


def start_writing(folder):
    """A query that has spilled to disk, is writing its result, and does not end."""
    (temporary := folder / "tmp").mkdir()
    query = (
        "CREATE TABLE big AS SELECT hash(range) FROM range(20_000_000); "
        "SELECT range FROM range(10_000_000_000_000) WHERE range < 3_000_000 OR hash(range) = 0"
    )
    command = [sys.executable, "-m", "tpext", "query", query, FIXTURES / "perfetto_multistream.pftrace"]
    command += ["--memory-limit", "250MB", "-o", folder / "out.csv"]
    process = subprocess.Popen(command, cwd=ROOT, env=os.environ | {"TMPDIR": str(temporary)})
    while not any(folder.glob(".tpext-*/draft")):
        assert process.poll() is None
        time.sleep(0.01)
    assert any(temporary.rglob("duckdb_temp*"))
    return process


def left_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_request_to_end_leaves_no_file(tmp_path, stop):
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # `nohup` would make the child ignore it
    with start_writing(tmp_path) as process:
        signal.signal(signal.SIGHUP, before)
        process.send_signal(stop)
    assert (process.returncode, left_in(tmp_path)) == (-stop, ["tmp"])


def test_the_next_run_clears_what_a_kill_left_but_not_what_is_in_use(tmp_path):
    def run():
        trace, environment = FIXTURES / "perfetto_multistream.pftrace", os.environ | {"TMPDIR": str(tmp_path / "tmp")}
        assert run_cli("query", "SELECT 1", trace, "-o", tmp_path / "next.csv", env=environment).returncode == 0

    with start_writing(tmp_path) as process:
        try:
            run()
            assert any(tmp_path.glob(".tpext-*/draft")) and any(tmp_path.rglob("duckdb_temp*"))
        finally:
            process.kill()
    run()
    assert left_in(tmp_path) == ["next.csv", "tmp"]


def test_a_kill_at_any_moment_leaves_only_what_is_cleared(tmp_path):
    """The child is killed before its first operation on files, then before its second, and so on to its end."""
    code = """import itertools, os, sys
from tpext.base import scratch
calls = itertools.count()
sys.addaudithook(lambda *_: next(calls) == int(sys.argv[2]) and os._exit(9))
with scratch.folder(sys.argv[1]) as folder:
    os.mkdir(folder + "/inner")
    for name in ("a", "z", "inner/b"):
        open(f"{folder}/{name}", "w").close()
os._exit(0)"""
    leftovers = 0
    for moment in itertools.count():
        status = subprocess.run([sys.executable, "-c", code, tmp_path, str(moment)], cwd=ROOT).returncode
        leftovers += bool(left_in(tmp_path))
        scratch.clear(str(tmp_path))
        assert left_in(tmp_path) == [], moment
        if status != 9:
            break
    assert status == 0 and leftovers > 10


def test_a_folder_that_is_cleared_before_it_is_locked_is_made_again(tmp_path, monkeypatch):
    make, made = tempfile.mkdtemp, []

    def make_and_clear_once(*arguments):
        made.append(make(*arguments))
        if len(made) == 1:
            scratch.clear(str(tmp_path))
        return made[-1]

    monkeypatch.setattr(tempfile, "mkdtemp", make_and_clear_once)
    with scratch.folder(str(tmp_path)) as folder:
        assert made[1:] == [folder] and os.path.isdir(folder)


def test_only_our_own_folders_are_cleared(tmp_path):
    (tmp_path / ".tpext-notes").mkdir()
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "tpext.lock").write_text(" ")
    (tmp_path / "theirs" / "kept").touch()
    (tmp_path / ".tpext-link.tmp").symlink_to("theirs")
    (tmp_path / ".tpext-full.tmp" / "kept").mkdir(parents=True)
    before = left_in(tmp_path)
    scratch.clear(str(tmp_path))
    assert left_in(tmp_path) == before


def test_a_device_that_passes_for_a_terminal_is_none(monkeypatch):
    """As NUL does on Windows."""
    with open(os.devnull, "w") as null:
        null.isatty = lambda: True
        monkeypatch.setattr(sys, "stderr", null)
        monkeypatch.setattr("threading.Thread.start", lambda _: pytest.fail("a bar is drawn"))
        with progress_bar(Progress()):
            assert not has_screen(null)
