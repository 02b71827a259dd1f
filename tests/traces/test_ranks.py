"""`collectives`, `stragglers` and the finding `straggler`, and SQL over several plain files."""

import json
import tarfile

import pytest
from fleets import rank
from helpers import FIXTURES, SHARED, load, needs_shared, rows

import tpext


def job(folder, *traces):
    for index, trace in enumerate(traces):
        (folder / f"{index}.json").write_bytes(trace)
    return load(sorted(folder.iterdir()))


@pytest.mark.parametrize("shifts", [(0, 0, 0), (5000, 0, 70_000_000)])
def test_the_late_rank_is_found_whatever_the_clocks(tmp_path, shifts):
    """The ranks arrive 106, 415 and 115 us into a step. If rank 1 came with rank 2, a step would save 300."""
    with job(tmp_path, rank(0, 0, shifts[0]), rank(1, 309, shifts[1]), rank(2, 9, shifts[2])) as traces:
        sql = "SELECT collective, ranks, bytes, last_rank, skew_dur, wait_dur, transfer_dur, bandwidth FROM collectives"
        assert rows(traces, sql) == [("allreduce", 3, 4000, 1, 309_000, 304_500, 20_000, 200_000_000)] * 3
        assert rows(traces, "SELECT rank, came_last, skew_dur FROM stragglers LIMIT 1") == [(1, 3, 927_000)]
        found = rows(traces, "SELECT target, saving_dur FROM diagnose WHERE finding = 'straggler'")
        assert [row[1:] for row in found] == [("rank 1", 300_000)]


def test_jobs_are_kept_apart(tmp_path):
    ranks = [rank(0), rank(1, 309), rank(0, kernel="conv", world_size=2), rank(1, 50, kernel="conv", world_size=2)]
    with job(tmp_path, *ranks, rank(2, 9)) as traces:
        assert rows(traces, "SELECT job, rank, skew_dur FROM stragglers WHERE came_last > 0") == [
            (1, 1, 927_000),
            (2, 1, 150_000),
        ]


@pytest.mark.parametrize("analysis", ["stragglers", "collectives"])
def test_unrelated_traces_are_refused(analysis):
    unrelated = [FIXTURES / "torch_regress_before.json.gz", FIXTURES / "perfetto_multistream.pftrace"]
    with load(unrelated) as traces, pytest.raises(tpext.QueryError, match="one job"):
        rows(traces, analysis)


def test_ranks_of_different_runs_are_not_matched(tmp_path):
    with job(tmp_path, rank(0), rank(1, 309, transfers=(900, 5000, 9000))) as traces:
        assert rows(traces, "SELECT count(skew_dur) FROM stragglers") == [(0,)]
        with pytest.raises(tpext.QueryError, match="do not end when"):
            rows(traces, "collectives")


def test_plain_files_are_queried_together_with_ids_of_their_own(tmp_path):
    with job(tmp_path, rank(0), rank(1, 309)) as traces:
        sql = "SELECT count(*), count(DISTINCT slice.trace) FROM launches JOIN slice ON slice.id = stage_id"
        assert rows(traces, sql) == [(12, 2)]
        assert [row[1] for row in rows(traces, "SELECT trace, count(*) FROM phase GROUP BY trace")] == [3, 3]


@needs_shared
@pytest.mark.parametrize("shift", [0, 1234567])
def test_eight_real_ranks(tmp_path, shift):
    traces = []
    with tarfile.open(SHARED / "public/param_dlrm_8_ranks.tar.gz") as archive:
        for index, member in enumerate(member for member in archive if member.isfile()):
            trace = json.load(archive.extractfile(member))
            for event in trace["traceEvents"]:
                event["ts"] += shift * index**2
            traces.append(json.dumps(trace).encode())
    with job(tmp_path, *traces) as ranks:
        found = rows(ranks, "SELECT rank, came_last, skew_dur / 1e6 FROM stragglers LIMIT 3")
    assert [row[:2] for row in found] == [(7, 5), (5, 2), (4, 1)]
    assert [row[2] for row in found] == pytest.approx([9.24, 1.12, 0.885], abs=0.005)
