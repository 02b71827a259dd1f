"""`tpext diff`, on traces whose every number is chosen here, and on a real regression."""

import itertools
import json
import math

import pytest
from helpers import FIXTURES, ROOT, SHARED, needs_shared

from benchmarks.gate import failure_rate, outcomes
from tpext.cli import main
from tpext.output.diff import interval

BEFORE, AGAIN, AFTER = (FIXTURES / f"torch_regress_{name}.json.gz" for name in ("before", "before_again", "after"))


@pytest.fixture
def diff(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")

    def run(*arguments):
        status = main(["diff", *map(str, arguments)])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def steps(tmp_path):
    """Writes a PyTorch trace. Each step launches one kernel and waits for it. Times are in microseconds."""

    def write(lengths, kernel=20, name="gemm", op="aten::mm", marked=True):
        events = []
        for n, length in enumerate(lengths, 1):
            at = n * 10_000

            def add(cat, name, start, dur, at=at, **args):
                pid, tid = (0, 7) if "stream" in args else (9, 9)
                place = {"pid": pid, "tid": tid, "ts": at + start, "dur": dur}
                events.append({"ph": "X", "cat": cat, "name": name, **place, "args": args})

            add("user_annotation", f"ProfilerStep#{n}" if marked else "loop", 0, length)
            add("cpu_op", op, 1, 6)
            add("cuda_runtime", "cudaLaunchKernel", 2, 3, correlation=2 * n)
            add("kernel", name, 10, kernel, device=0, stream=7, correlation=2 * n)
            add("cuda_runtime", "cudaDeviceSynchronize", 8, kernel + 4, correlation=2 * n + 1)
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps({"traceEvents": events}))
        return path

    return write


def profile(path, latency, slack):
    """An onnxruntime profile of three runs, whose GPU times could be `slack` later than they say."""
    events = []
    for at in (1000, 3000, 5000):
        node = {"op_name": "Relu", "provider": "WebGpuExecutionProvider", "node_index": "0"}
        for cat, name, start, dur, tid, args in (
            ("Node", "a_kernel_time", 1, 5, 1, node),
            ("Session", "model_run", 0, latency + 11 + slack, 1, {}),
            ("Api", "a&Relu&Relu", 1 + latency, 10, -1, {}),
        ):
            place = {"pid": tid, "tid": tid, "ts": at + start, "dur": dur}
            events.append({"cat": cat, "ph": "X", "name": name, **place, "args": args})
    path.write_text(json.dumps(events))
    return path


def test_the_planted_sync_is_named_and_fails_the_gate(diff):
    status, text = diff(BEFORE, AFTER, "--fail-on", "step.p50>+15%", "--format", "json")
    result = json.loads(text)
    assert status == 3
    assert result["cause"] == result["parts"][0]
    assert result["cause"]["name"] == "cudaStreamSynchronize in aten::item"
    totals = {row["metric"]: row for row in result["totals"]}
    assert totals["syncs.p50"]["delta"] == 12
    assert totals["latency.p50"]["verdict"] != "worse"


@pytest.mark.parametrize("pair", [(BEFORE, AGAIN), (AGAIN, BEFORE)])
def test_the_same_code_twice_is_no_regression(diff, pair):
    status, text = diff(*pair, "--fail-on", "step.p50>+15%", "--fail-on", "syncs>+0")
    assert status == 0
    assert text.startswith("No clear change")
    assert "worse" not in text


def test_figures_are_those_of_the_runs_after_the_warm_up(diff, steps):
    _, text = diff(steps([900, 100, 104, 102]), steps([100, 130, 134, 132], kernel=50), "--format", "json")
    result = json.loads(text)
    assert {row["metric"]: (row["base"], row["new"]) for row in result["totals"]}.items() >= {
        "step.p50": (102_000, 132_000),
        "step.p95": (104_000, 134_000),
        "gpu_time.p50": (20_000, 50_000),
        "idle.p50": (82_000, 82_000),
        "blocked.p50": (24_000, 54_000),
        "host_time.p50": (78_000, 78_000),
        "syncs.p50": (1, 1),
        "latency.p50": (8000, 8000),
    }.items()
    # The host blocks longer too, but only because the kernel is slower.
    assert (result["cause"]["metric"], result["cause"]["delta"]) == ("gpu_time.p50", 30_000)


def test_limits(diff, steps):
    fails = {
        "step.p50>+15%": True,
        "step > 20%": False,
        "run.mean >= +20 %": True,
        "step.max>+19us": True,
        "step.max>+0.02ms": False,
        "step<-5%": False,
        "stages>+0": False,
    }
    flags = [f"--fail-on={limit}" for limit in fails]
    status, text = diff(steps([100] * 3), steps([120] * 3), *flags, "--format", "json")
    assert status == 3
    assert {gate["limit"]: gate["failed"] for gate in json.loads(text)["gates"]} == fails


def test_a_change_within_the_noise_is_undecided(diff, steps):
    noisy = steps([100, 60, 140, 80, 120]), steps([100, 80, 160, 100, 140])
    status, text = diff(*noisy, "--fail-on", "step.p50>+15%")
    assert status == 4
    # The interval reaches 80 us below a change of 20, so it has to narrow to a quarter: 16 times the 4 runs.
    assert "within -60.0% to +100.0%, but that is too noisy to tell; it needs about 60 more runs a side" in text
    assert diff(*noisy, "--fail-on", "step.p50>+25%")[0] == 0
    assert diff(*noisy, "--fail-on", "step.p50>+25%", "--strict")[0] == 3
    assert diff(*noisy, "--fail-on", "step.p50>+100%", "--strict")[0] == 0


def test_one_run_is_too_short_to_tell(diff, steps):
    _, text = diff(steps([100]), steps([200]), "--fail-on", "step>+15%", "--format", "json")
    [gate] = json.loads(text)["gates"]
    assert (gate["outcome"], gate["more_runs"], gate["low"]) == ("undecided", 3, None)


@pytest.mark.parametrize(
    ("base", "new", "limit"),
    [
        ([100], [1000], "step.p50>+15%"),
        ([100, 100, 101, 99, 102, 300], [200, 200, 201, 199, 202, 198], "step.p50>+15%"),
        ([100] * 9, [100] * 8 + [900], "step.max>+15%"),
        ([1000], [100], "step.p50<-15%"),
    ],
)
def test_undecided_but_past_the_limit_is_no_success(diff, steps, base, new, limit):
    status, text = diff(steps(base), steps(new), "--fail-on", limit)
    assert status == 4 and f"Gate {limit} undecided, PAST THE LIMIT" in text
    assert diff(steps(base), steps(new), "--fail-on", limit, "--fail-on", "stages>=+0")[0] == 3


def test_a_regression_that_adds_jitter_does_not_excuse_itself(diff, steps):
    assert diff(steps([78, 75, 81, 76, 77, 79]), steps([90, 82, 166, 120, 98, 150]), "--fail-on=step>+10%")[0] == 3


@pytest.mark.parametrize(("base", "new"), [(4, 4), (5, 5), (6, 6), (3, 9), (8, 7)])
def test_at_most_2_percent_of_all_orders_of_unchanged_runs_show_a_rise(base, new):
    ranks = range(base + new)
    rises = sum(
        interval.of_change("p50", some, [rank for rank in ranks if rank not in some], math.inf).low > 0
        for some in itertools.combinations(ranks, base)
    )
    assert 0 < rises <= 0.02 * math.comb(base + new, new)


@pytest.mark.parametrize("runs", [5, 12, 50])
def test_the_gate_rarely_fails_unchanged_pairs_and_catches_large_regressions(runs):
    assert failure_rate(outcomes("step.p50>+10%", runs, 0.3, 0, 500)) <= 0.02
    assert failure_rate(outcomes("step.p95>+10%", runs, 0.3, 0, 500)) <= 0.025
    # Of five runs, one disturbed run in the base hides any regression, and 0.9 ** 5 of the bases have none.
    assert failure_rate(outcomes("step.p50>+10%", runs, 0.03, 0.5, 200)) >= (0.9**5 if runs == 5 else 0.99)


def test_the_parts_of_the_path_sum_to_the_change(diff):
    result = json.loads(diff(BEFORE, AFTER, "--format", "json")[1])
    assert sum(part["delta"] for part in result["path"]) == pytest.approx(result["totals"][0]["delta"], abs=50)
    assert (result["path"][0]["kind"], result["path"][0]["counts"]) == ("wait", [0, 12])


UNDONE = {
    "resnet18_graph": "launches",
    "bert_kernel": "spin_kernel",
    "vit_pinned": "Pageable",
    "llm_decode_item": "aten::item",
    "mlp_grad_norm_item": "aten::item",
    "prefetch_wait": "copy_waits_for_compute",
    "dlrm_loader": "load_batch",
}


@needs_shared
@pytest.mark.parametrize("name", [*UNDONE, "mobilenet_kernel", "vgg_eval_item", "distill_wait", "gpt2_hidden_loader"])
def test_undoing_a_real_fix_fails_and_is_named(diff, name):
    after, before = (SHARED / f"truth/fixes/{name}.{side}.json.gz" for side in ("after", "before"))
    status, text = diff(after, before, "--fail-on", "step.p50>+10%", "--format", "json")
    assert status == (3 if name in UNDONE else 0)
    assert name not in UNDONE or UNDONE[name] in json.loads(text)["cause"]["name"]


@needs_shared
@pytest.mark.parametrize("runtime", ["chromium", "node", "deno"])
def test_an_awaited_read_back_is_named(diff, runtime):
    pair = (SHARED / f"truth/webgpu_hardware/{runtime}_readback.{side}.jsonl.gz" for side in ("after", "before"))
    assert "Likely cause: waiting in mapAsync" in diff(*pair)[1]


def test_a_sync_that_exposes_host_work_is_the_cause_though_the_host_is_slower_too(diff):
    text = diff(FIXTURES / "train_after.json.gz", FIXTURES / "train_before.json.gz", "--format", "json")[1]
    assert json.loads(text)["cause"]["name"] == "cudaStreamSynchronize in aten::item"
    assert "run_backward" in text and " at 0x" not in text


def test_more_traces_make_the_same_change_clear(diff, steps, tmp_path):
    base, new = (
        [steps([100] + [start, start + 80, start + 20, start + 60] * 5) for _ in range(2)] for start in (60, 80)
    )
    assert diff(base[0], new[0], "--fail-on", "step.p50>+15%")[0] == 4
    status, text = diff(tmp_path / "[01].json", "--vs", *new, "--fail-on", "step.p50>+15%")
    assert status == 3
    assert text.count("and 1 more, 40 steps, after 2 of warm-up") == 2


def test_a_change_inside_the_clock_bounds_is_undecided(diff, tmp_path):
    slower = profile(tmp_path / "new.json", latency=200, slack=5)
    status, text = diff(profile(tmp_path / "base.json", 100, slack=5), slower, "--fail-on", "latency.p95>+15%")
    assert status == 4
    assert "+100 us (+100.0%), but that is within the clock bounds" in text


def test_memory(diff):
    simple, bucket = FIXTURES / "wide_simple.jsonl", FIXTURES / "wide_bucket.jsonl"
    assert diff(simple, bucket, "--fail-on", "memory.peak>+30MB")[0] == 3


def test_what_cannot_be_compared_is_an_error(diff, steps):
    base, other = steps([100] * 3), steps([100] * 3, name="conv", op="aten::conv2d")
    for arguments, words in [
        ([other], "ran different GPU work"),
        ([steps([100] * 3, marked=False)], "marks runs or steps"),
        ([FIXTURES / "wide_simple.jsonl"], "records GPU work"),
        ([base, "--fail-on", "memory.peak>+1%"], "memory.peak is unknown"),
        ([ROOT / "missing.json"], "missing.json"),
    ]:
        status, text = diff(base, *arguments)
        assert (status, text.count("\n")) == (1, 1)
        assert words in text
    assert diff(base, other, "--any-work")[0] == 0


@pytest.mark.parametrize("limit", ["step.p50", "stpe.p50>+1%", "step>2ms", "step>+2MB", "syncs>+2ms", "step<5%"])
def test_a_bad_limit_is_bad_usage(diff, limit):
    assert diff("a", "b", "--fail-on", limit)[0] == 2


def test_markdown_keeps_names_as_text(diff, steps, tmp_path):
    name = "a|b <img src=x> @all"
    diff(steps([100] * 3, name=name), steps([130] * 3, kernel=50, name=name), "-o", tmp_path / "diff.md")
    text = (tmp_path / "diff.md").read_text()
    assert r"a\|b &lt;img src=x\> \@all" in text
    assert "<img" not in text


def test_an_interval_ends_at_all_of_the_base(diff, steps):
    _, text = diff(steps([5000, 5000, 9000]), steps([100, 100, 100]))
    assert "-100.0% to" in next(line for line in text.splitlines() if line.startswith("step.p50"))


def test_no_cause_is_denied_where_none_was_sought(diff, steps):
    """With no GPU work there is no critical path."""
    sides = [steps([length] * 6) for length in (900, 100)]
    for path in sides:
        events = json.loads(path.read_text())["traceEvents"]
        path.write_text(json.dumps({"schemaVersion": 1, "traceEvents": [one for one in events if not one["args"]]}))
    _, text = diff(*sides)
    assert "Faster" in text and "explains it" not in text


def test_a_slower_gpu_shows_though_the_host_runs_ahead(diff, tmp_path):
    """The host launches a step each 100 us and never waits. A copy on another stream keeps up with it."""

    def write(kernel_us):
        events = []
        for n in range(8):
            for cat, name, ts, dur, args in (
                ("user_annotation", f"ProfilerStep#{n}", 100 * n, 99, {}),
                ("cuda_runtime", "cudaMemcpyAsync", 100 * n + 1, 2, {"correlation": 2 * n + 1}),
                ("gpu_memcpy", "Memcpy HtoD", 100 * n + 5, 2, {"correlation": 2 * n + 1, "stream": 8}),
                ("cuda_runtime", "cudaLaunchKernel", 100 * n + 5, 2, {"correlation": 2 * n + 2}),
                ("kernel", "gemm", 10 + kernel_us * n, kernel_us, {"correlation": 2 * n + 2, "stream": 7}),
            ):
                place = {"pid": 0 if "stream" in args else 9, "tid": args.get("stream", 9)}
                events.append({"ph": "X", "cat": cat, "name": name, "ts": ts, "dur": dur, "args": args, **place})
        (path := tmp_path / f"{kernel_us}.json").write_text(json.dumps({"traceEvents": events}))
        return path

    status, said = diff(write(500), write(5000), "--fail-on", "step.p50>+15%")
    assert status == 3 and said.startswith("Slower: the median step went from 500 us to 5.00 ms")
