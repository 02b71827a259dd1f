"""`--memory-limit`: what it says when it cannot hold, and how databases share it."""

import weakref

import pytest
from helpers import FIXTURES, load, rows, run_cli

import tpext
from tpext.process import spill

TRACE = FIXTURES / "perfetto_multistream.pftrace"


def test_running_out_names_our_flag_and_no_setting_of_duckdb():
    done = run_cli("query", "SELECT len(list(range)) FROM range(100000000)", TRACE, "--memory-limit", "250MB")
    assert done.returncode == 1
    assert done.stderr == "tpext: error: this needs more memory than the limit of 250 MB; raise --memory-limit\n"


@pytest.mark.parametrize("sandbox", [False, True])
def test_the_lowest_limit_of_the_open_traces_holds(sandbox, monkeypatch):
    def shares(*traces):
        return {rows(trace, "SELECT current_setting('memory_limit')")[0][-1] for trace in traces}

    monkeypatch.setattr(spill, "_open", weakref.WeakSet(), raising=False)  # other tests leave traces open
    with load(TRACE, sandbox=sandbox) as before:
        unlimited = shares(before)
        with load(TRACE, memory_limit=10 << 30) as high:
            with load(TRACE, memory_limit=5 << 30) as low, load([TRACE] * 5) as after:
                with pytest.raises(tpext.InputError):
                    load(b"no trace", memory_limit=1 << 30)
                assert "limit of 5.37 GB" in spill.shortage()
                assert shares(before, high, low, after) == {"256.0 MiB"}  # two fifths of it, among eight traces
            assert shares(before, high) == {"2.0 GiB"}
        assert shares(before) == unlimited and "limit of" not in spill.shortage()


def test_many_small_traces_fit_a_low_limit():
    with load([TRACE] * 12, memory_limit=250_000_000) as traces:
        assert [count for _, count in rows(traces, "SELECT count(*) FROM launch_latency")] == [39] * 12


def test_work_that_a_limit_stopped_runs_once_that_trace_is_closed():
    large = "SELECT len(list(range)) FROM range(15000000)"
    with load(TRACE, memory_limit=250_000_000):
        other = load(TRACE)
        with pytest.raises(tpext.QueryError, match="limit of 250 MB"):
            rows(other, large)
    with other:
        assert rows(other, large) == [(15_000_000,)]
