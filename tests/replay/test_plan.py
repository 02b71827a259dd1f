"""`diagnose` as a plan, and advice from a library of one's own."""

import json
import re

import pytest
from helpers import FIXTURES, ROOT, load, rows
from programs import Program

import tpext

HEADER = "-- kind: concrete\n-- summary: Do it.\n-- evidence: {count:kernel} took {dur}; then {effect}\n"
HALVE = "SELECT 'resize' AS edit, id, {} AS scale FROM gpu_render_stage WHERE name = '{}'"


def two_queues(a=100, b=100):
    """Each step runs `a` and `b` side by side, and takes 2 us more than the later: `a` starts at 5, `b` at 9."""
    program = Program()
    for step in range(4):
        start = program.now
        program.launch("a", a, stream=7, grid=[1])
        program.launch("b", b, stream=8, grid=[1])
        program.call("cudaDeviceSynchronize", max(program.free.values()) - program.now + 2)
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    return program.trace()


@pytest.fixture
def plan(tmp_path):
    def run(trace, columns="finding, saving_dur // 1000, further_dur // 1000", **files):
        (tmp_path / "advice").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / f"advice/{name}.sql").write_text(text)
        with load(trace, library=tmp_path) as loaded:
            return rows(loaded, f"SELECT {columns} FROM diagnose WHERE kind = 'concrete'")

    return run


def test_a_fix_that_helps_only_after_another_is_listed_after_it(plan):
    """The step is 211. With `a` halved `b` ends last, at 159; with both halved `a` does, at 105."""
    files = {"a": HEADER + HALVE.format(0.5, "a"), "b": HEADER + HALVE.format(0.5, "b")}
    assert plan(two_queues(200, 150), **files) == [("a", 46, 46), ("b", 0, 54)]


def test_fixes_that_help_only_together_are_found(plan):
    files = {"a": HEADER + HALVE.format(0.5, "a"), "b": HEADER + HALVE.format(0.5, "b")}
    assert sum(further for _, _, further in plan(two_queues(204, 200), **files)) == 100


def test_of_two_fixes_that_save_the_same_time_the_easier_comes_first_and_the_other_is_an_alternative(plan):
    """Either makes `b` end last: `hard` at once, and `easy` nearly."""
    files = {"hard": HEADER + HALVE.format(0.1, "a"), "easy": "-- effort: setting\n" + HEADER + HALVE.format(0.27, "a")}
    easy, hard = plan(two_queues(400, 100), "finding, saving_dur // 1000, further_dur // 1000, evidence", **files)
    assert (easy[:3], hard[:3]) == (("easy", 292, 292), ("hard", 296, 4))
    assert (
        hard[3]
        == "4 kernels took 1.6 ms; then a step would take 111 us instead of 407 us; an alternative to the fixes above"
    )


def test_an_assumption_gives_the_range(plan):
    text = "-- assume kept = 0.5 (0.25 to 0.75): what is left\n" + HEADER + HALVE.format("$kept", "a")
    assert plan(two_queues(800, 10), "saving_min, saving_dur, saving_max", a=text) == [(200_000, 400_000, 600_000)]


def test_advice_whose_needs_the_trace_lacks_is_not_run(plan):
    assert plan(two_queues(), a="-- needs: buffers\n" + HEADER + "SELECT error('ran')") == []


def test_a_graph_comes_after_the_waits_that_forbid_it():
    """Thirty small kernels a step, with a read-back among them that alone costs under 3%."""
    program = Program()
    for step in range(4):
        start = program.now
        for index in range(30):
            program.launch(f"k{index}", 2, call_dur=20)
            if index == 10:
                program.sync()
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    with load(program.trace()) as trace:
        first, second = rows(trace, "SELECT fix, after, evidence FROM diagnose")
    assert (first[:2], second[:2]) == (("remove_syncs", None), ("graph", "remove_syncs"))
    assert first[2].endswith("; graph needs this first")


def test_further_savings_add_up_to_what_the_fixes_save_together():
    with load(FIXTURES / "torch_regress_after.json.gz") as trace:
        found = rows(trace, "SELECT fix, coalesce(target, ''), further_dur FROM diagnose", profiler="keep")
        fixes, targets, further = zip(*found, strict=True)
        together = rows(trace, "SELECT saving_dur FROM what_if", fix="+".join(fixes), target=";".join(targets))
    assert fixes[:2] == ("remove_syncs", "graph") and together == [(sum(further),)]


def test_many_submits():
    """Eight times 10 us of encoding and 90 around a submit, of which the last ends at 790. Merged, seven submits go."""
    lines = [
        {"event": "start", "time": 0, "format": "tpext-recording", "version": 1, "time_origin_ms": 1.7e12},
        {"event": "device", "time": 1, "id": 1, "timestamps": True},
    ]
    for n in range(1, 9):
        ms, ns = 10 + n / 10, 7 * 10**12 + n * 100_000
        lines += [
            {"event": "pass", "time": ms, "end": ms + 0.01, "id": n, "kind": "compute", "label": f"pass {n}"},
            {"event": "submit", "time": ms + 0.02, "end": ms + 0.09, "id": n, "device": 1, "passes": [n]},
            {"event": "gpu_time", "time": 12, "submit": n, "pass": n, "begin_ns": str(ns), "end_ns": str(ns + 5000)},
        ]
    with load("".join(json.dumps(line | {"context": "c"}) + "\n" for line in lines).encode()) as trace:
        [(saving, evidence)] = rows(trace, "SELECT saving_dur, evidence FROM diagnose WHERE finding = 'many_submits'")
    assert saving == pytest.approx(630_000, abs=10) and evidence.startswith("7 submits could join a later one")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("-- kind: concrete\n-- summary: Do it.\nSELECT 1", "has no header `-- evidence:`"),
        ("SELECT 1", "has no header `-- summary:`"),
        (HEADER + "-- efort: edit\nSELECT 1", "is no header of advice; did you mean effort"),
        (HEADER + "-- effort: none\nSELECT 1", "it is setting or edit or rework"),
        (HEADER + "-- assume kept = 1: all\nSELECT 1", "write an assumption as"),
        (HEADER + "-- needs: stage\nSELECT 1", "no row of `capability`; did you mean stages"),
        (HEADER + "-- when: nothing\nSELECT 1", "there is no table nothing"),
        (HEADER + "-- risk: {cost}\n" + HALVE.format(0, "a"), "`risk` names cost, which is not known"),
        (HEADER, "must hold a query"),
    ],
)
def test_a_mistake_in_a_file_is_an_error_that_names_it(plan, text, words):
    with pytest.raises(tpext.QueryError, match=rf"advice/a\.sql: .*{re.escape(words)}"):
        plan(two_queues(400), a=text)


def test_the_manuals_example(plan):
    """It fuses 60 kernels of 2 us, launched 10 us apart, into one of 96 us, which starts at 11."""
    [example] = re.findall(r"```sql\n(-- fix: .*?)```", (ROOT / "docs/extending/advice.md").read_text(), re.S)
    program = Program()
    for _ in range(60):
        program.launch("k", 2, call_dur=10)
    found = plan(program.trace(), "finding, saving_min, saving_dur, saving_max, evidence", short_kernels=example)
    assert example.count("\n") < 30
    assert found[0] == (
        "short_kernels", (603 - 11 - 120) * 1000, (603 - 11 - 96) * 1000, (603 - 11 - 60) * 1000,
        "60 kernels took 120 us; fused, the trace would take 107 us instead of 603 us",
    )  # fmt: skip


def test_a_small_saving_on_top_of_a_large_one_is_worded_as_its_own(plan):
    """With `a` at a tenth, `b` ends last, at 409. `c` takes 4 off that."""
    files = {"a": HEADER + HALVE.format(0.1, "a"), "b": "-- after: c\n" + HEADER + HALVE.format(0, "b")}
    files["c"] = HEADER + HALVE.format(0.99, "b")
    evidence = dict(plan(two_queues(800, 400), "finding, evidence", **files))
    assert evidence["c"].endswith("a step would take 407 us instead of 411 us; b needs this first")
