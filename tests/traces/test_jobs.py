"""Generated jobs: how their collectives are matched, and what their replay says."""

import json
import random
import tarfile

import pytest
from fleets import ingest_here
from helpers import SHARED, load, needs_shared, rows
from programs import Program, random_program

import tpext
from benchmarks.jobs import KERNEL_US, LOADER, Job
from tpext.decode import core, frame_of
from tpext.replay.ranks import Rank

SKEWS = "SELECT last_rank, ranks, skew_dur // 1000, evidence, count(trace) FROM collectives GROUP BY ALL ORDER BY ALL"


def records(traces, query, **parameters):
    return traces._session.records(query, **parameters)


def saving(traces, **parameters):
    [row] = records(traces, "what_if", **parameters)
    return row["saving_dur"]


def stragglers(plan):
    return {row["target"]: row["saving_dur"] for row in plan if row["finding"] == "straggler"}


def lengths(packed):
    return list(memoryview(packed).cast("q"))


def assert_replay_is_the_trace(traces):
    seats = {row["trace"]: Rank.of(row).seats for row in records(traces, "_job_rank")}
    graphs = {one.name: one.graph() for one in traces._session.timelines}
    members = tuple((graph.outline(((), None, False), seats[name]), seats[name]) for name, graph in graphs.items())
    assert all(seats.values())
    traced = [dur for graph in graphs.values() for dur in graph.table("step").values("dur")]
    assert lengths(core.run_job(members, b"", True)) == traced


@pytest.mark.parametrize("seed", range(4))
def test_an_outline_gives_what_the_whole_graph_does(seed):
    """Each stage of one name is a meeting of its own, so that there are enough to need nodes that stand for several."""
    with load(random_program(seed, moves=200).trace()) as trace:
        graph, stages = (
            trace._session.timelines[0].graph(),
            rows(trace, "SELECT id, ts, dur, name FROM gpu_render_stage"),
        )
        own = [[id, id, 0, ts, ts + dur, 0, 0] for id, ts, dur, name in stages if name == "ncclKernel"]
        seats = b"".join(value.to_bytes(8, "little", signed=True) for seat in own for value in seat)
        edits = rows(trace, "SELECT site_id, kind FROM _site WHERE kind = 'gap' OR kind = 'stage' AND name = 'a'")
        listed = [("scale_host" if kind == "gap" else "resize", site, 0.3) for site, kind in edits]
        edit, _, _ = graph.edit(
            frame_of({"edit": str, "site_id": int, "scale": float}, listed),
            frame_of({"ts": int, "end_ts": int}, [(0, 10**15)]),
            frame_of({"number": int}),
            None,
            None,
        )
        found = []
        for scenario in [((), None, False), ((edit,), 500, False), ((edit,), None, True)]:
            found.append(lengths(core.run_job(((graph.outline(scenario, seats), seats),), b"", False)))
            assert found[-1] == graph.run(scenario).values("dur")
        assert found[0] != found[1]


@pytest.mark.parametrize(
    ("seed", "shape", "stated"),
    [(0, (2, 1, 2), "numbers"), (1, (2, 2, 1), "groups"), (2, (3, 1, 1), "nothing"), (3, (2, 2, 2), "numbers")],
)
def test_the_planted_rank_and_its_delay_are_found(tmp_path, seed, shape, stated):
    rng, job = random.Random(seed), Job(*shape, steps=6, stated=stated, jitter_us=400, seed=seed)
    late, other = rng.sample([rank for rank in range(job.size) if rank // job.tensor % job.stages == 0], 2)
    job.loader_us = {late: (delay := rng.randrange(1500, 4000))}
    job.clock_us = {rank: rng.randrange(10**8) for rank in range(job.size)}
    job.first_step = {rng.randrange(job.size): 1}
    with load(paths := job.write(tmp_path)) as traces:
        assert_replay_is_the_trace(traces)
        plan = records(traces, "diagnose", profiler="keep")
        assert stragglers(plan) == {f"rank {late}": pytest.approx(delay * 1000, rel=0.02)}
        assert [(row["trace"], row["finding"], row["target"]) for row in plan[:2]] == [
            (str(paths[late]), "host_pause", LOADER),
            (str(paths[late]), "straggler", f"rank {late}"),
        ]
        assert plan[0]["saving_dur"] == pytest.approx(delay * 1000, rel=0.02)
        assert plan[0]["summary"].startswith(f"On rank {late}: ") and "its data loader" in plan[1]["summary"]
        assert saving(traces, fix="faster_gpu+faster_host", rank=other) == 0


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"slower_us": {1: 500}}, "slower kernels"), ({"extra_us": {1: 1000}}, "more work: 3 kernels instead of 2")],
)
def test_the_plan_says_why_a_rank_is_late(tmp_path, fault, words):
    with load(Job(**fault).write(tmp_path)) as traces:
        [row] = [row for row in records(traces, "diagnose") if row["finding"] == "straggler"]
        assert (row["target"], row["saving_dur"]) == ("rank 1", pytest.approx(1e6, rel=0.01)) and words in row[
            "summary"
        ]
        assert saving(traces, fix="faster_gpu", target="gemm", rank=1) == pytest.approx(1e6, rel=0.01)
        assert saving(traces, fix="faster_gpu", target="gemm") == 2_500_000
        with pytest.raises(tpext.QueryError, match="no job with a rank 2"):
            saving(traces, fix="faster_gpu", rank=2)


@pytest.mark.parametrize(
    ("stated", "jitter_us", "clock_us", "evidence"),
    [("numbers", 0, 7777, "stated"), ("groups", 0, 0, "derived"), ("groups", 900, 7777, "derived"),
     ("nothing", 900, 7777, "guessed")],
)  # fmt: skip
def test_recordings_that_start_apart_with_no_steps(tmp_path, stated, jitter_us, clock_us, evidence):
    job = Job(steps=8, stated=stated, has_marks=False, jitter_us=jitter_us, loader_us={1: 700})
    job.clock_us, job.first_step = {1: clock_us}, {1: 2}
    with load(job.write(tmp_path)) as traces:
        assert rows(traces, SKEWS) == [(1, 2, 700, evidence, 6)]


@pytest.mark.parametrize(
    ("stated", "evidence"),
    [("size", "guessed"), ("id", "stated"), ("machine", "guessed")],
)
def test_two_groups_whose_ranks_are_not_listed(tmp_path, stated, evidence):
    """Ranks 0 and 2 end together, and ranks 1 and 3 do so 300 us later. The groups have one name, or none."""
    for rank, arrival in enumerate([100, 500, 400, 700]):
        program = Program()
        for step in range(4):
            program.now = 5000 * step + arrival
            args = {"Collective name": "allreduce", "Process Group Name": "1", "Group size": 2}
            args = {} if stated == "machine" else args
            args |= {"Comms Id": 2**63 + 2 * step + rank % 2} if stated == "id" else {}
            program.launch("ncclDevKernel_AllReduce", 500 + 300 * (rank % 2) - arrival, **args)
        head = {"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": 4}}
        head |= {"host_name": "node"} if stated == "machine" else {}
        (tmp_path / f"{rank}.json").write_text(json.dumps(head | json.loads(program.trace())))
    with load(tmp_path) as traces:
        assert rows(traces, SKEWS) == [(2, 2, 300, evidence, 4), (3, 2, 200, evidence, 4)]


def test_a_plan_for_a_window_in_the_sandbox_and_through_sql(tmp_path):
    with load(Job(loader_us={1: 900}).write(tmp_path), sandbox=True) as traces:
        assert stragglers(records(traces, "diagnose", phase="ProfilerStep#2")) == {
            "rank 1": pytest.approx(9e5, rel=0.01)
        }
        sql = "SELECT rank, saving_dur FROM what_if JOIN trace_info USING (trace)"
        assert rows(traces, sql, fix="late_rank") == [(1, 900_000)]
        assert saving(traces, fix="late_rank", target="rank 0") == 0


def test_a_match_that_could_go_several_ways_is_refused(tmp_path):
    """All collectives end 10 ms apart, the clocks differ, and the ranks take turns at being late."""
    for rank in (0, 1):
        program = Program()
        for step in range(8):
            program.now = 10_000 * step + 2000 * ((step + rank) % 2)
            program.launch("ncclDevKernel_AllReduce", 10_000 * step + 2500 - program.now)
        head = {"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": 2}}
        (tmp_path / f"{rank}.json").write_text(json.dumps(head | json.loads(program.trace(3333 * rank))))
    with load(tmp_path) as traces, pytest.raises(tpext.QueryError, match="several ways; mark the steps"):
        rows(traces, "collectives")


def test_a_missing_rank_is_named_and_none_is_blamed(tmp_path):
    """Rank 2 is late only because it waits for rank 3."""
    with tpext.load(Job(tensor=2, loader_us={3: 2000}).write(tmp_path)[:3]) as traces:
        with pytest.warns(tpext.TraceWarning, match="no trace was given for rank 3 "):
            found = traces.query("stragglers").to_pylist()
        assert {(row["skew_dur"] or 0, row["missing_ranks"]) for row in found} == {(0, "3")}
        plan = records(traces, "diagnose")
        assert not stragglers(plan) and "missing_ranks" in [row["finding"] for row in plan]


@pytest.mark.parametrize("stated", ["numbers", "nothing"])
def test_a_pipeline_has_bubbles_and_no_late_rank(tmp_path, stated):
    """Of m + p - 1 turns in each direction, a stage works in m."""
    with load(Job(data=1, stages=3, microbatches=4, stated=stated).write(tmp_path)) as traces:
        assert rows(traces, "collectives") == []
        assert [row["share"] for row in records(traces, "bubbles")] == pytest.approx([2 / 6] * 3, abs=0.02)
        plan = records(traces, "diagnose")
        assert not stragglers(plan) and "pipeline_bubble" in [row["finding"] for row in plan]


def test_a_slow_stage_is_priced_as_fast_as_the_others(tmp_path):
    with load(Job(data=1, stages=3, microbatches=4, slower_us={1: 500}).write(tmp_path)) as traces:
        assert stragglers(records(traces, "diagnose")) == {"rank 1": pytest.approx(8 * 500_000, rel=0.02)}


def test_ranks_in_one_file_are_replayed_together(tmp_path):
    events = []
    for rank, path in enumerate(Job(stated="nothing", slower_us={1: 500}).write(tmp_path)):
        for event in json.loads(path.read_text())["traceEvents"]:
            args = event["args"] | ({"device": rank} if "device" in event["args"] else {})
            args |= {"correlation": args["correlation"] + 1000 * rank} if "correlation" in args else {}
            place = {"pid": rank} if "device" in args else {"pid": 100 + rank, "tid": 100 + rank}
            events.append(event | place | {"args": args})
    with load(json.dumps({"schemaVersion": 1, "traceEvents": events}).encode()) as trace:
        assert stragglers(records(trace, "diagnose")) == {"rank 1": 1_000_000}
        assert [saving(trace, fix="faster_gpu", target="gemm", rank=rank) for rank in (0, 1)] == [0, 1_000_000]


def test_a_dataset_prices_a_few_ranks_and_gives_the_same_on_dask(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("tpext.replay.ranks.MOST_PRICED", 2)
    ingest_here(Job(data=4, loader_us={1: 1000, 2: 3000, 3: 500}).write(tmp_path / "in"), tmp_path / "set")
    with load(tmp_path / "set") as traces:
        plan = records(traces, "diagnose")
    assert stragglers(plan) == {"rank 2": 2_000_000}
    assert any("as priced on 2 of 4" in row["summary"] for row in plan)
    settings = {"processes": False, "n_workers": 1, "dashboard_address": None, "host": "127.0.0.1", "protocol": "tcp"}
    with (
        distributed.LocalCluster(
            **settings,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        load(tmp_path / "set", scheduler=cluster.scheduler_address) as traces,
    ):
        assert records(traces, "diagnose") == plan
        assert cluster.workers[0].state.executed_count == 4 + 2 + 4  # collectives, outlines, each trace's findings


@pytest.mark.parametrize(("in_forward", "has_backward", "is_listed"), [(0, 1, True), (1, 1, False), (0, 0, False)])
def test_gradients_can_be_reduced_beside_the_backward_pass(in_forward, has_backward, is_listed):
    program = Program()
    for step in range(3):
        start = program.now
        program.launch("forward", KERNEL_US)
        for _ in range(in_forward):
            program.launch("ncclDevKernel_AllReduce", 1000)
        began = program.now
        program.launch("gradients", 500)
        program.span("cpu_op", "autograd::engine::evaluate_function: Mm" if has_backward else "op", began, program.now)
        program.launch("ncclDevKernel_AllReduce", 1000)
        program.sync()
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    with load(program.trace()) as trace:
        found = rows(trace, "SELECT saving_dur FROM diagnose WHERE finding = 'overlap_communication'")
        assert found == [(500_000,)] * is_listed  # no more can be hidden than the backward pass lasts


@pytest.fixture(scope="module")
def dlrm():
    with tarfile.open(SHARED / "public/param_dlrm_8_ranks.tar.gz") as archive:
        traces = [json.load(archive.extractfile(member)) for member in archive if member.isfile()]
    return sorted(traces, key=lambda trace: trace["distributedInfo"]["rank"])


def written(folder, traces):
    for number, trace in enumerate(traces):
        (folder / f"{number}.json").write_text(json.dumps(trace))
    return folder


@needs_shared
def test_real_ranks_without_the_late_one(tmp_path, dlrm):
    with load(written(tmp_path, dlrm[:7])) as traces:
        assert rows(traces, "SELECT count(skew_dur), min(missing_ranks) FROM stragglers") == [(0, "7")]
        assert rows(traces, "SELECT count(*), count(last_rank), min(missing_ranks) FROM collectives") == [(8, 0, "7")]


def second_collective(trace):
    kernels = (one for one in trace["traceEvents"] if one.get("cat") == "kernel" and one["name"].startswith("nccl"))
    return sorted(kernels, key=lambda one: one["ts"])[1]


def delayed(trace, last, delay, is_late):
    """The second collective now ends `delay` later. A host runs on until its next copy, which waits for the result.

    The late one pauses before the launch, for as long as it takes to come `delay` after the `last` of the ranks.
    """
    own, calls = second_collective(trace), [one for one in trace["traceEvents"] if one.get("cat") == "cuda_runtime"]
    [launch] = [one["ts"] for one in calls if one["args"]["correlation"] == own["args"]["correlation"]]
    copy = min(one["ts"] for one in calls if one["name"] == "cudaMemcpyAsync" and one["ts"] > launch)
    pause = last + delay - own["ts"]

    def moved(ts, is_on_gpu):
        if is_late and ts >= launch:
            return max(ts + delay, min(ts, copy) + pause)
        return ts + delay * (not is_late and ts > (last if is_on_gpu else copy))

    events = []
    for one in trace["traceEvents"]:
        is_on_gpu = one.get("cat") in ("kernel", "gpu_memcpy")
        events.append(one | {"ts": (ts := moved(one["ts"], is_on_gpu))})
        if "dur" in one and (one is own or not is_on_gpu):
            end = one["ts"] + one["dur"]
            events[-1]["dur"] = max((end + delay if one is own else moved(end, False)) - ts, 1)
    return trace | {"traceEvents": events}


@needs_shared
@pytest.mark.parametrize("late", [2, 7])
def test_a_delay_in_one_real_rank(tmp_path, dlrm, late):
    delay, last = 5000, max(second_collective(trace)["ts"] for trace in dlrm)
    with load(written(tmp_path, [delayed(one, last, delay, rank == late) for rank, one in enumerate(dlrm)])) as ranks:
        assert_replay_is_the_trace(ranks)
        plan = records(ranks, "diagnose")
        assert stragglers(plan)[f"rank {late}"] == pytest.approx(delay * 1000, rel=0.1)
