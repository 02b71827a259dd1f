"""Models in onnxruntime-web: the pairs of benchmarks/models/ from an H200, and recordings without their marks."""

import gzip
import json
from statistics import median

import pytest
from helpers import FIXTURES, SHARED, load, needs_shared, rows

from tpext.cli import main

PAIRS = dict.fromkeys(["small_cache", "large_cache", "state"], "keep_on_gpu")
PAIRS |= dict.fromkeys(["products", "narrow_products", "convolutions"], "half_precision")
STEADY = "SELECT median(dur) FROM (FROM phases WHERE kind = 'run' AND phase NOT LIKE 'prefill%' OFFSET 1)"
CONCRETE = "SELECT finding, saving_dur FROM diagnose WHERE kind = 'concrete'"
STEMS = "SELECT split_part(name, ' ', 1), count(*) FROM phase GROUP BY 1 ORDER BY min(ts)"


def pair(name):
    return FIXTURES / f"model_pairs/{name}.jsonl.gz"


def changed(path, folder, change):
    """A copy of a recording, with the lines that `change` gives for each."""
    lines = [change(json.loads(line)) for line in gzip.decompress(path.read_bytes()).splitlines()]
    (folder / "changed.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines if line))
    return folder / "changed.jsonl"


def test_the_real_fix_comes_first_at_about_its_price_and_no_after_is_blamed():
    errors = []
    for name, fix in PAIRS.items():
        with load(pair(f"{name}.before")) as before, load(pair(f"{name}.after")) as after:
            [(finding, saving), *_], [(old,)], [(new,)] = (
                rows(before, CONCRETE),
                rows(before, STEADY),
                rows(after, STEADY),
            )
            assert (finding, rows(after, CONCRETE)) == (fix, []), name
            errors.append(abs(saving - (old - new)) / old)
    assert median(errors) < 0.1 and max(errors) < 0.15


@pytest.mark.parametrize(
    ("name", "phases"),
    [
        ("small_cache.before", [("prefill", 1), ("decode", 13)]),
        ("small_cache.after", [("prefill", 1), ("decode", 13)]),
        ("state.before", [("run", 12)]),  # each feeds the next, but none is larger
        ("convolutions.before", [("run", 10)]),  # the first rearranges weights
        ("fallback.before", [("run", 12)]),  # each waits twice
    ],
)
def test_runs_are_found_from_their_work(name, phases):
    with load(pair(name)) as trace:
        assert rows(trace, STEMS) == [("loading", 1), *phases]


def test_the_compiles_of_a_sole_prefill_are_reported():
    with load(pair("small_cache.after")) as trace:
        assert rows(trace, "SELECT evidence, location FROM diagnose WHERE finding = 'slow_first_run'") == [
            ("prefill 1 took 55.1 ms; 5 compiles cover 31.9 ms of it", "decode /app/benchmarks/models/pairs.mjs:67")
        ]
        assert rows(trace, "SELECT location FROM gpu_buffer ORDER BY id LIMIT 1") == [("(onnxruntime-web)",)]


def test_a_fallback_without_a_profile_is_placed_between_its_neighbours():
    sql = "SELECT evidence FROM diagnose WHERE finding = 'cpu_fallback'"
    with load(pair("fallback.before")) as before, load(pair("fallback.after")) as after:
        [(evidence,)] = rows(before, sql)
        assert "between Tanh and Sigmoid" in evidence and rows(after, sql) == []


@pytest.mark.parametrize(("name", "trips"), [("large_cache", 8 * 11), ("products", 0)])
def test_without_samples_only_a_growing_cache_is_a_round_trip(tmp_path, name, trips):
    with load(changed(pair(f"{name}.before"), tmp_path, lambda line: line | {"read_from": None})) as trace:
        assert rows(trace, "SELECT count(*) FROM gpu_round_trip WHERE evidence = 'guessed'") == [(trips,)]


def test_half_precision_needs_the_feature(tmp_path):
    with load(changed(pair("products.before"), tmp_path, lambda line: line | {"f16": False})) as trace:
        assert rows(trace, CONCRETE) == []


def test_the_pages_own_work_between_runs_is_not_saved_by_keep_on_gpu(tmp_path):
    with load(pair("small_cache.before")) as trace:
        [(_, saving)] = rows(trace, CONCRETE)
        starts = [ts / 1e6 for (ts,) in rows(trace, "SELECT ts FROM phase WHERE name LIKE 'decode%'")]
    delays = {}

    def paused(line):
        """Puts 6 ms before each run."""
        delay = 6 * sum(start <= line["time"] + 1e-4 for start in starts)
        if line["event"] == "submit":
            delays[line["id"]] = delay
        if line["event"] == "gpu_time":
            line |= {key: str(int(line[key]) + delays[line["submit"]] * 10**6) for key in ("begin_ns", "end_ns")}
        return line | {key: line[key] + delay for key in ("time", "end") if key in line}

    with load(changed(pair("small_cache.before"), tmp_path, paused)) as trace:
        assert dict(rows(trace, CONCRETE))["keep_on_gpu"] < saving + 3e6  # half of the pause


@needs_shared
@pytest.mark.parametrize(("name", "least"), [("default", 0.88), ("bucket", 0.85), ("lazy", 0.7)])
def test_minilm_without_marks(tmp_path, name, least):
    """MatMul is 89% of its GPU time. `default` has a pass for each dispatch, and `lazy` one for 16."""
    path = SHARED / f"truth/webgpu_engines/minilm_{name}.jsonl.gz"
    with load(changed(path, tmp_path, lambda line: line["event"] != "measure" and line)) as trace:
        assert rows(trace, STEMS) == [("loading", 1), ("run", 4)]
        [(operator, calls, share)] = rows(trace, "SELECT name, calls, gpu_share FROM operators LIMIT 1")
        assert (operator, calls) == ("MatMul", 192) and least < share < 0.92
        findings = dict(rows(trace, "SELECT finding, evidence FROM diagnose"))
        assert "14 compiles" in findings["slow_first_run"] and "buffer_churn" not in findings
        assert rows(trace, "SELECT size FROM buffer_churn WHERE usage LIKE 'MAP_WRITE%' AND size > 64") == []


@needs_shared
def test_a_native_profile_names_its_cpu_nodes_and_no_data_loader():
    with load(next(SHARED.glob("traces/*/ort_1.30_cpu_node.json"))) as trace:
        assert rows(trace, "SELECT node FROM cpu_nodes WHERE kind = 'fallback'") == [("/layer.0/ln2",)]
        findings = {row[0]: row[1:] for row in rows(trace, "SELECT finding, summary, evidence FROM diagnose")}
        assert "/layer.0/ln2" in findings["cpu_fallback"][1]
        assert "IO binding" in findings["host_pause"][0] and "loader" not in findings["host_pause"][0]


def test_an_export_keeps_what_the_advice_needs(tmp_path):
    assert main(["export", str(pair("state.before")), "-o", str(tmp_path / "state.pftrace")]) == 0
    with load(pair("state.before")) as trace, load(tmp_path / "state.pftrace") as exported:
        for query in CONCRETE, "SELECT phase, evidence FROM phases", "SELECT name, shape, gpu_dur FROM operators":
            parameters = {"by": "shape"} if "operators" in query else {}
            assert rows(exported, query, **parameters) == rows(trace, query, **parameters) != []
