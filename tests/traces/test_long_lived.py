"""A trace in a process that keeps running: queries that are stopped, and forks."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import FIXTURES, load, rows

import tpext
from tpext.process.interrupts import Task

TRACE = FIXTURES / "torch_regress_after.json.gz"
ENDLESS = "SELECT sum(hash(range) % 7) FROM range(10_000_000_000_000)"
STAGES = "SELECT count(*) FROM gpu_render_stage"


def start(pool, trace, query):
    """Gives the query's future and thread, once it has begun."""
    threads = []
    future = pool.submit(lambda: (threads.append(threading.current_thread()), rows(trace, query))[1])
    while not future.done() and not any(task.is_running and task.thread in threads for task in trace._tasks._all()):
        time.sleep(0.001)
    return future, threads[0]


@pytest.mark.parametrize(("query", "delay"), [(ENDLESS, 0), (ENDLESS, 0.2), ("diagnose", 0), ("diagnose", 0.05)])
@pytest.mark.parametrize("count", [1, 2])
def test_close_ends_another_threads_query(query, delay, count):
    trace = load([TRACE] * count)
    with ThreadPoolExecutor(1) as pool:
        future, _ = start(pool, trace, query)
        time.sleep(delay)
        trace.close()
        error = future.exception()
    assert (type(error), str(error)) == (tpext.Error, "the trace is closed")


def test_close_ends_an_open_stream():
    with load(TRACE) as trace:
        stream = trace.stream("FROM range(100_000_000)")
        stream.read_next_batch()
    with pytest.raises(tpext.Error, match="the trace is closed"):
        stream.read_next_batch()


def test_cancel_ends_the_queries_of_one_thread_or_of_all():
    with ThreadPoolExecutor(2) as pool, load(TRACE, sandbox=True) as trace:
        (first, thread), (second, _) = start(pool, trace, ENDLESS), start(pool, trace, ENDLESS)
        trace.cancel(thread)
        assert str(first.exception()) == "the query was cancelled"
        assert rows(trace, STAGES) == [(300,)] and not second.done()
        trace.cancel()
        assert isinstance(second.exception(), tpext.QueryError)
        assert rows(trace, STAGES) == [(300,)]


def test_a_time_limit_counts_only_the_work_of_its_own_query():
    with load(TRACE, sandbox=True, time_limit=1) as trace:
        stream = trace.stream("FROM range(200_000)")
        for run in (trace.query, lambda query: trace.stream(query).read_all()):
            with pytest.raises(tpext.QueryError, match=r"^stopped at the time limit of 1 s$"):
                run(ENDLESS)
        assert stream.read_all().num_rows == 200_000
    with pytest.raises(tpext.Error, match="time_limit takes a positive number"):
        load(TRACE, time_limit=0)


def test_queries_that_were_stopped_leave_the_tables_right():
    with load(TRACE) as trace, load(TRACE) as other:
        stops = 0
        while True:
            try:
                with Task(0.01 * 1.2**stops).running():
                    trace._session.records("diagnose")
                break
            except tpext.QueryError as error:
                assert "time limit" in str(error)
                stops += 1
        assert stops > 2
        assert rows(trace, "diagnose") == rows(other, "diagnose")


FORK = """
import gc, os, sys, threading, time, tpext
trace = tpext.load(sys.argv[1], threads=4, memory_limit=int(sys.argv[3]) or None)
count = lambda one, table: print(one.table(table).num_rows, flush=True)
count(trace, "gpu_render_stage")
if sys.argv[2]:
    threading.Thread(target=lambda: trace.query(sys.argv[2]), daemon=True).start()
    time.sleep(0.3)
if not (child := os.fork()):
    try:
        count(trace, "launch_latency")
    except tpext.Error as error:
        print(error, flush=True)
    trace.close()
    del trace
    gc.collect()
    if not sys.argv[2]:
        with tpext.load(sys.argv[1]) as own:
            count(own, "gpu_render_stage")
    sys.exit(7)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
count(trace, "launch_latency")
trace.close()
"""
REFUSED = "a forked process cannot share this trace, as {}; load it again"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize(
    ("running", "limit", "child_says"),
    [
        ("", 0, ["300", "300"]),
        (ENDLESS, 0, [REFUSED.format("a query was running at the fork")]),
        ("", 10**9, [REFUSED.format("it has a memory limit"), "300"]),
    ],
)
def test_a_forked_child_may_query_and_close(running, limit, child_says):
    command = [sys.executable, "-c", FORK, TRACE, running, str(limit)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.splitlines()) == (0, ["300", *child_says, "7", "300"]), done.stderr
