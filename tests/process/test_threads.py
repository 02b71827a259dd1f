import threading
import time

import pytest
from helpers import FIXTURES, load, rows

from tpext.build import contract
from tpext.process.threads import Once, TeamLock, ahead, check_wanted, side_by_side


def test_results_come_in_order_from_threads_that_overlap():
    together = threading.Barrier(3, timeout=30)

    def work(item):
        together.wait()
        return -item

    assert side_by_side(work, range(6), 3) == [0, -1, -2, -3, -4, -5]
    assert list(ahead(abs, range(0, -9, -1), 3)) == list(range(9))


def test_the_earliest_error_is_raised_once_all_have_ended():
    begun, ended = threading.Barrier(3, timeout=30), []

    def work(item):
        begun.wait()
        time.sleep(0.02 * (2 - item))
        ended.append(item)
        if item:
            raise ValueError(item)

    with pytest.raises(ValueError, match="1"):
        side_by_side(work, range(3), 3)
    assert sorted(ended) == [0, 1, 2]


def test_an_interrupt_stops_the_helpers():
    begun, stopped = threading.Barrier(2, timeout=30), []

    def work(_):
        begun.wait()
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        with pytest.raises(KeyboardInterrupt):
            for _ in range(3000):
                check_wanted()
                time.sleep(0.01)
        stopped.append(True)

    with pytest.raises(KeyboardInterrupt):
        side_by_side(work, range(2), 2)
    assert stopped == [True]


def test_work_is_done_once_and_a_failure_is_not_kept():
    once, calls = Once(), []

    def work():
        time.sleep(0.01)
        calls.append(True)
        return 1 / (len(calls) - 1)

    with pytest.raises(ZeroDivisionError):
        once.get("key", work)
    assert side_by_side(lambda _: once.get("key", work), range(8), 8) == [1] * 8 and len(calls) == 2


def test_a_lock_admits_its_holders_threads_and_no_other():
    lock, entered = TeamLock(), []

    def enter(name):
        with lock:
            entered.append(name)

    with lock:
        (stranger := threading.Thread(target=enter, args=["stranger"])).start()
        side_by_side(enter, ["own"] * 4, 4)
        stranger.join(0.05)
        assert entered == ["own"] * 4
    stranger.join()
    assert entered[4:] == ["stranger"]


@pytest.mark.parametrize(
    "name", ["train_before.json.gz", "perfetto_multistream.pftrace", "recording_v2.jsonl", "nsys_streams.sqlite.gz"]
)
def test_answers_are_equal_at_any_number_of_threads(name):
    def answers(threads):
        with load(FIXTURES / name, threads=threads) as trace:
            tables = [f'FROM "{table}" ORDER BY ALL' for table in contract.public_tables()]
            return [rows(trace, query) for query in ("diagnose", "latency", *tables)]

    assert answers(1) == answers(8)
