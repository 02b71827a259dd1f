"""The shell: typed into through a pseudo-terminal and read off an emulated screen, or fed a script."""

import io
import os
import signal
import sys
import time

import pexpect
import pyarrow.parquet as pq
import pyte
import pytest
from helpers import FIXTURES, ROOT

from tpext.cli import main

TRACE = FIXTURES / "perfetto_multistream.pftrace"
UP, ENDLESS = "\x1b[A", "SELECT count(*) FROM range(1000000000000) WHERE hash(range) = 1;"


class Terminal:
    def __init__(self, state):
        environment = {key: value for key, value in os.environ.items() if key not in ("LESS", "LINES", "COLUMNS")}
        environment |= {"TERM": "xterm", "XDG_STATE_HOME": str(state), "PAGER": "more"}
        self.screen = pyte.Screen(100, 30)
        self._stream = pyte.ByteStream(self.screen)
        self.child = pexpect.spawn(
            sys.executable,
            ["-m", "tpext", "repl", str(TRACE)],
            cwd=ROOT,
            env=environment,
            dimensions=(30, 100),
        )
        self.screen.write_process_input = self.child.send  # answers where the cursor is
        self.wait(self.is_at_prompt)

    def close(self):
        self.child.kill(signal.SIGKILL)
        self.child.wait()
        self.child.close()

    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def is_at_prompt(self):
        return self.text().rpartition("\n")[2] in ("tpext>", "perfetto>")

    def wait(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.text()
            try:
                self._stream.feed(self.child.read_nonblocking(65536, 0.05))
            except pexpect.TIMEOUT:
                continue

    def type(self, keys, expected):
        self.child.send(keys)
        self.wait(lambda: expected in self.text())

    def enter(self, entry, expected):
        self.type(entry + "\r", expected)
        self.wait(self.is_at_prompt)

    def clear(self):
        self.child.send("\x03")
        self.wait(self.is_at_prompt)
        self.child.send("\x0c")
        self.wait(lambda: self.text() == "tpext>")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("state"))
    yield terminal
    terminal.close()


@pytest.fixture
def terminal(running):
    running.clear()
    return running


def test_a_statement_runs_at_its_semicolon_and_shows_units(terminal):
    terminal.type("SELECT ';' AS mark, -- ;\r", "...>")
    terminal.enter("1500 AS dur, 2000000 AS size;", "(1 row)")
    assert ";     1.50 us  2.00 MB" in terminal.text()


def test_sql_is_highlighted(terminal):
    terminal.type("SELECT 'a' x", "'a' x")
    assert [terminal.screen.buffer[0][column].fg for column in (7, 15, 18)] == ["blue", "green", "default"]


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("SELECT * FROM correlation_e", "FROM correlation_edge"),
        ("SELECT * FROM sync_edge AS e WHERE e.sta", "e.stall_dur"),
        ("SELECT * FROM launch_latency WHERE resi", "residual_dur"),
        ("INCLUDE PERFETTO MODULE slices.w", "slices.with_context"),
        (".run needl", ".run needless_syncs"),
        (".run latency pha", ".run latency phase="),
        (".sch", ".schema"),
        (".read pyproj", "pyproject.toml"),
    ],
)
def test_completion(terminal, typed, completed):
    terminal.type(typed + "\t", completed)


def test_a_distribution_gets_bars(terminal):
    terminal.enter("SELECT * FROM (VALUES ('a', 4), ('b', 2), ('c', 0)) AS t(name, n);", "(3 rows)")
    assert f"a     4  {'█' * 12}\nb     2  {'█' * 6}\nc     0\n" in terminal.text()


def test_ctrl_c_stops_the_query_and_not_the_shell(terminal):
    terminal.type(ENDLESS + "\r", ENDLESS)
    terminal.wait(lambda: terminal.screen.cursor.y > 0 and terminal.child.getecho())
    time.sleep(0.3)
    terminal.type("\x03", "interrupted")
    terminal.wait(terminal.is_at_prompt)
    terminal.enter("SELECT 6 * 7;", "42")


def test_a_long_result_is_paged_and_may_be_left(terminal):
    terminal.type("SELECT 'row ' || range AS r FROM range(100000000);\r", "More")
    assert "row 20" in terminal.text()
    assert "row 40" not in terminal.text()
    terminal.type(" ", "row 40")
    terminal.child.send("q")
    terminal.wait(terminal.is_at_prompt)
    assert "error" not in terminal.text()


def test_an_error_suggests_a_name_and_the_shell_goes_on(terminal):
    terminal.enter("SELECT * FROM slise;", "did you mean slice?")
    terminal.enter(".tabels", "did you mean .tables?")
    terminal.enter(".run latncy", "did you mean latency?")


def test_text_from_a_trace_cannot_drive_the_terminal(terminal):
    terminal.enter("SELECT chr(27) || '[2J[red]' AS t;", "\\x1b[2J[red]")


def test_history_outlives_the_shell(tmp_path):
    first = Terminal(tmp_path)
    first.enter("SELECT 40\r+ 2;", "42")
    first.child.sendeof()
    first.child.expect(pexpect.EOF)
    assert first.child.wait() == 0
    second = Terminal(tmp_path)
    second.type(UP, "SELECT 40\n  ...> + 2;")
    second.close()
    assert (tmp_path / "tpext" / "history").stat().st_mode & 0o077 == 0


@pytest.fixture
def piped(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(script, *args):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(script.encode())))
        return main(["repl", str(TRACE), *map(str, args)]), *capsys.readouterr()

    return run


def test_piped_input_is_a_script(piped):
    script = """.format csv
        -- it's a comment
        CREATE TEMP TABLE t AS SELECT 1 AS n; SELECT n + 1 AS a FROM t;
        SELECT '
        .not a command;' AS b, 2 *
        .5 AS c;
        .schema t
        SELECT 7 / 2 AS d"""
    assert piped(script) == (0, 'a\n2\nb,c\n"\n        .not a command;",1.0\nt\nn  integer\nd\n3.5\n', "")


def test_a_script_stops_at_its_first_error_and_names_the_line(piped, tmp_path):
    (tmp_path / "inner.sql").write_bytes("SELECT 1 AS a;\r\n-- why\r\nSELECT nope;\r\nSELECT 2;".encode("utf-16"))
    status, out, error = piped(".format csv\n.read inner.sql\nSELECT 3;")
    assert (status, out) == (1, "a\n1\n")
    assert error.startswith("tpext: error: <stdin>:2: inner.sql:3: ")


def test_perfettosql_objects_live_on_for_each_trace(piped):
    script = """.format csv
        CREATE PERFETTO TABLE t AS SELECT count(*) AS n FROM gpu_slice;
        CREATE PERFETTO MACRO half(x Expr) RETURNS Expr AS $x / 2;
        SELECT half!(n) AS h FROM t;
        SELECT 7 / 2 AS h;
        .schema t"""
    status, out, error = piped(script, other := FIXTURES / "recording_v1.jsonl")
    assert out == f"trace,h\n{TRACE},19\n{other},6\ntrace,h\n{TRACE},3\n{other},3\nt\nn  integer\n"
    assert (status, error.count("the dialect is now perfetto")) == (0, 1)


def test_output_goes_to_files_by_their_names(piped, tmp_path):
    script = ".output 'a b.csv'\nSELECT 1 AS a;\nSELECT 2 AS b;\n.output k.parquet\n.run latency\n.output"
    status, out, error = piped(script + "\n.timer on\nSELECT 3 AS c;\n.quit\nSELECT 4;")
    assert (status, out, error[:6]) == (0, "c\n-\n3\n", "time: ")
    assert (tmp_path / "a b.csv").read_text() == "a\n1\nb\n2\n"
    assert pq.read_table(tmp_path / "k.parquet").num_rows


def test_load_replaces_the_traces(piped):
    query = "SELECT str_value FROM metadata WHERE name = 'tpext_source';"
    script = f".format csv\n{query}\n.load {FIXTURES / 'recording_v1.jsonl'}\n{query}"
    assert piped(script)[1].split() == ["str_value", "perfetto", "str_value", "recorder"]


def test_listings(piped):
    out = piped(".tables\n.schema sync_edge\n.help\n.run\n.help latency")[1]
    for words in ("launch_latency ", "stall_dur ", ".timer [on|off] ", "Why is it slow?", "parameters:"):
        assert words in out


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (".format cvs", "there is no format cvs; did you mean csv?"),
        (".schema slise", "there is no table slise; did you mean slice?"),
        (".read", "usage: .read FILE"),
        (".read 'a", "a quote is never closed"),
        (".read loop.sql", "loop.sql reads itself"),
        (".run latency oops", "expected KEY=VALUE"),
        (".load missing.json", "missing.json: no such file"),
        (f".output {TRACE}", "is both an input and the output"),
        (".format parquet\nSELECT 1;", "parquet is binary"),
        (".output a.json\nSELECT 1;\nSELECT 2;", "a.json holds one json result"),
    ],
)
def test_mistakes(piped, tmp_path, script, message):
    (tmp_path / "loop.sql").write_text(".read loop.sql")
    status, _, error = piped(script)
    assert status == 1
    assert message in error
