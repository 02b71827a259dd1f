"""`tpext query`, `list` and `info`, as processes."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import FIXTURES, ROOT, load, rows, run_cli
from protos import trace_bytes

from tpext.base.options import Progress
from tpext.cli.terminal.progress import bar_text
from tpext.output.formats.machine import write_csv

TRACE = FIXTURES / "perfetto_multistream.pftrace"
TOTALS = "SELECT count(*) AS stages, sum(latency) AS latency FROM launch_latency"


def test_the_table_has_units_and_short_names_and_machine_formats_have_neither():
    table = run_cli("query", "latency.sql", TRACE)
    assert (table.returncode, table.stderr) == (0, "")
    assert "left out: min," in table.stdout
    assert "6.36 us" in run_cli("query", "latency.sql", TRACE, "--wide").stdout
    rows = list(csv.DictReader(io.StringIO(run_cli("query", "latency", TRACE, "--format", "csv").stdout)))
    longest = max((row["stage_name"] for row in rows), key=len)
    assert len(longest) > 200
    assert longest not in table.stdout
    assert (min(int(row["min"]) for row in rows), sum(int(row["count"]) for row in rows)) == (6360, 39)


@pytest.mark.parametrize(
    ("form", "read"),
    [
        ("json", lambda path: json.loads(path.read_text())),
        ("jsonl", lambda path: [json.loads(line) for line in path.read_text().splitlines()]),
        ("parquet", lambda path: pq.read_table(path).to_pylist()),
        ("arrow", lambda path: pa.ipc.open_file(path).read_all().to_pylist()),
    ],
)
def test_machine_formats_hold_whole_integers(form, read, tmp_path):
    path = tmp_path / f"out.{form}"
    assert run_cli("query", TOTALS, TRACE, "-o", path).returncode == 0
    assert repr(read(path)) == "[{'stages': 39, 'latency': 56447063}]"


def test_several_traces_get_a_leading_column():
    other = FIXTURES / "perfetto_cuda_graph.pftrace"
    assert run_cli("query", TOTALS, TRACE, other, "--format", "markdown").stdout.splitlines()[0] == (
        "| trace | stages | latency |"
    )
    lines = run_cli("query", "SELECT count(*) FROM gpu_render_stage", TRACE, other, "--format", "csv").stdout
    assert lines.splitlines()[1:] == [f"{TRACE},39", f"{other},95"]


def test_a_file_in_the_working_directory_wins_and_takes_parameters(tmp_path):
    sql = "-- param over = 0: least latency\r\nselect count(*) n from launch_latency where latency > $over;"
    (tmp_path / "latency.sql").write_bytes(sql.encode("utf-16"))
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT)}}
    assert run_cli("query", "latency.sql", TRACE, "--format", "csv", **options).stdout == "n\n39\n"
    assert run_cli("query", "latency.sql", TRACE, "--format", "csv", "--param", "over=1s", **options).stdout == "n\n0\n"


def test_a_bare_name_is_the_analysis_whatever_files_lie_there(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with load(TRACE) as trace:
        stock = rows(trace, "kernels")
        for content in ("", "SELECT 1"):
            Path("kernels").write_text(content)
            assert rows(trace, "kernels") == stock
        assert rows(trace, "./kernels") == rows(trace, Path("kernels")) == [(1,)]


@pytest.mark.parametrize(
    ("query", "content", "words"),
    [
        ("latency", b"", "trace.bin: the file is empty"),
        ("latency", None, "trace.bin: no such file"),
        ("latency", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "trace.bin: not a trace"),
        ("latency", b"\nDear reader,\n\nthis is a letter.\n", "trace.bin: not a trace"),
        ("SELEC 1", TRACE, "syntax error"),
        ("SELECT * FROM slices", TRACE, "did you mean slice?"),
        ("SELECT nothing FROM slice", TRACE, '"nothing" not found'),
        ("SELECT name::INTEGER FROM slice", TRACE, "Could not convert"),
        ("-- nothing yet\n", TRACE, "holds no statement"),
        ("latncy", TRACE, "did you mean latency?"),
        ("SELECT $n", TRACE, "needs a value for the parameter n"),
    ],
)
def test_bad_input_gives_one_line_and_exit_1(query, content, words, tmp_path):
    path = content if content is TRACE else tmp_path / "trace.bin"
    if isinstance(content, bytes):
        path.write_bytes(content)
    done = run_cli("query", query, path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert words in done.stderr


@pytest.mark.parametrize("args", [[], ["query"], ["frobnicate"], ["query", "latency", TRACE, "--threads", "0"]])
def test_bad_usage_exits_2(args):
    assert run_cli(*args).returncode == 2


def test_trace_text_stays_text(tmp_path):
    path = tmp_path / 'it\'s a "trace".pb'
    names = [r"\033[2J\n|x|", "=1+1", "<img src=x>'; DROP TABLE slice; --"]
    events = (
        f'packet {{ timestamp: {i} track_event {{ type: 3 track_uuid: 1 name: "{n}" }} }}' for i, n in enumerate(names)
    )
    path.write_bytes(trace_bytes(" ".join(events)))

    def output(form):
        return run_cli("query", "SELECT name FROM slice", path, "--format", form).stdout

    assert output("table").splitlines()[2] == r"\x1b[2J\n|x|"
    assert list(csv.reader(io.StringIO(output("csv"))))[2] == ["'=1+1"]
    assert "<img" not in output("markdown")
    assert output("markdown").splitlines()[2] == r"| \\x1b\[2J\\n\|x\| |"
    assert [row["name"] for row in json.loads(output("json"))] == ["\x1b[2J\n|x|", *names[1:]]
    found = run_cli(
        "query",
        "SELECT count(*) FROM slice WHERE name = $n",
        path,
        "--param",
        f"n={names[2]}",
        "--format",
        "csv",
    )
    assert found.stdout.splitlines()[1] == "1"


def test_csv_guards_formulas_and_leaves_numbers_alone():
    numbers, formulas = ["-5", "+5", "-.5", "-1.5e-9", -5, -0.5], ["-5+A1", "-5\n=A1", "-", "-e1", "@A1", "\t5"]
    write_csv(["-1"], [[value] for value in numbers + formulas], out := io.StringIO())
    cells = [cell for (cell,) in csv.reader(io.StringIO(out.getvalue()))]
    assert cells == ["-1", *map(str, numbers), *(f"'{text}" for text in formulas)]


def test_a_failed_query_leaves_the_old_output_and_no_draft(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    failing = "SELECT CASE WHEN range < 300000 THEN range ELSE error('late') END FROM range(400000)"
    assert run_cli("query", failing, TRACE, "-o", path).returncode == 1
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_full_disk_is_one_line(form):
    named = run_cli("query", "latency", TRACE, "--format", form, "-o", "/dev/full")
    with open("/dev/full", "w") as full:
        redirected = run_cli(
            "query",
            "latency",
            TRACE,
            "--format",
            form,
            capture_output=False,
            stdout=full,
            stderr=subprocess.PIPE,
        )
    for done in (named, redirected):
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "no space left" in done.stderr


def start(*args, **streams):
    return subprocess.Popen([sys.executable, "-m", "tpext", *map(str, args)], cwd=ROOT, **streams)


def test_a_closed_pipe_is_quiet():
    with start("query", "FROM range(1000000)", TRACE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_slow_work_shows_a_bar_on_a_terminal_and_ctrl_c_leaves_nothing(form, tmp_path):
    terminal, stderr = pty.openpty()
    endless = "SELECT sum(hash(range)) FROM range(1000000000000)"
    with start("query", endless, TRACE, "-o", tmp_path / f"out.{form}", stderr=stderr) as process:
        shown = os.read(terminal, 1000)
        process.send_signal(2)
        try:
            assert process.wait(20) == 130
        finally:
            process.kill()
    assert shown.startswith(b"\r[")
    assert b"Traceback" not in os.read(terminal, 10000)
    assert not list(tmp_path.iterdir())


def test_the_bar_fills_with_the_bytes_read():
    progress = Progress()
    progress.start("reading a\x1b.pb", 200)
    progress.done[0] = 50
    assert bar_text(progress, 2.2) == r"[#####               ]  25% 2s reading a\x1b.pb"


def test_standard_input_is_a_trace():
    with TRACE.open("rb") as stdin:
        assert run_cli("query", TOTALS, "-", "--format", "csv", stdin=stdin).stdout == "stages,latency\n39,56447063\n"


@pytest.mark.parametrize(
    ("args", "unwanted"),
    [
        (["--help"], "duckdb pyarrow"),
        (["query", "--help"], "duckdb pyarrow"),
        (["query", "latency", str(TRACE)], "pyarrow sqlglot perfetto"),
    ],
)
def test_heavy_modules_are_imported_only_where_needed(args, unwanted):
    found = f"' '.join(sys.modules.keys() & {unwanted.split()})"
    code = f"import sys, tpext.cli; tpext.cli.main({args!r}); sys.exit({found} or 0)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stderr == ""


def test_only_a_report_needs_plotly(tmp_path):
    def without_plotly(*args):
        code = "import sys; sys.modules['plotly'] = None; from tpext.cli import entry; entry()"
        return subprocess.run([sys.executable, "-c", code, *args], cwd=ROOT, capture_output=True, text=True)

    assert without_plotly("query", "latency", TRACE).returncode == 0
    done = without_plotly("report", "never read", "-o", tmp_path / "report.html")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and 'pip install ".[report]"' in done.stderr


def test_list_and_info():
    assert "How late did GPU work start" in run_cli("list").stdout
    assert "p95 (ns)" in run_cli("list", "latency").stdout
    lines = [" ".join(line.split()) for line in run_cli("info", TRACE).stdout.splitlines()]
    assert {"stages 39", "links 39 stated, by gpu_correlation", "GPU clocks 1 exact"} <= set(lines)
