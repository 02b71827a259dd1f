"""`--memory-limit`: what it says when it cannot hold, and how databases share it."""

import pytest
from helpers import FIXTURES, load, rows, run_cli

from tpext import spill

TRACE = FIXTURES / "perfetto_multistream.pftrace"
HELD = "SELECT sum(memory_usage_bytes)::BIGINT FROM duckdb_memory()"


@pytest.fixture(autouse=True)
def no_limit_afterwards():
    yield
    spill.set_limit(0)


def test_running_out_names_our_flag_and_no_setting_of_duckdb():
    done = run_cli("query", "SELECT len(list(range)) FROM range(100000000)", TRACE, "--memory-limit", "250MB")
    assert done.returncode == 1
    assert done.stderr == "tpext: error: this needs more memory than the limit of 250 MB; raise --memory-limit\n"


def test_when_memory_is_short_another_traces_tables_go_to_disk(monkeypatch):
    monkeypatch.setattr(spill, "has_room", lambda: False)
    with load(TRACE, memory_limit=10**11) as first, load(TRACE, memory_limit=10**11) as second:
        first.query("CREATE TABLE large AS SELECT hash(range) AS n FROM range(2000000)")
        connection = first._session.timelines[0].connection
        [before] = connection.sql(f"SELECT ({HELD}), current_setting('memory_limit')").fetchall()
        rows(second, "SELECT count(*) FROM slice")
        [after] = connection.sql(f"SELECT ({HELD}), current_setting('memory_limit')").fetchall()
        assert before[0] > 16e6 > 1e6 > after[0]
        assert after[1] == before[1]
        assert rows(first, "SELECT count(DISTINCT n) FROM large") == [(2_000_000,)]
