"""The plan in words, and its proof in `tpext diff`."""

import gzip
import json
import re

import pytest
from helpers import FIXTURES, load, rows, run_cli

from benchmarks.jobs import Job
from tpext.cli import main
from tpext.cli.commands import diff, query
from tpext.output.plan import name_of

BEFORE, AFTER = (FIXTURES / f"train_{side}.json.gz" for side in ("before", "after"))
SLOW, QUICK = (FIXTURES / f"torch_regress_{side}.json.gz" for side in ("after", "before"))


@pytest.fixture
def said(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")

    def run(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return capsys.readouterr().out

    return run


def numbered(text):
    return re.findall(r"^(\d+)\. (\w+)", text, re.M)


def changed(tmp_path, path, change):
    trace = json.loads(gzip.decompress(path.read_bytes()))
    change(trace)
    (copy := tmp_path / f"{path.name}.json").write_text(json.dumps(trace))
    return copy


def test_the_outlook_is_the_sum_of_the_numbered_steps_alone():
    with load(BEFORE) as trace:
        [(step, planned, count)] = rows(trace, "SELECT step_dur, planned_dur, plan_steps FROM _outlook")
        found = rows(trace, "SELECT kind, plan_step, further_dur FROM diagnose")
    assert [row[:2] for row in found] == [("concrete", 1), ("hypothetical", None)]
    assert (count, step - planned) == (1, found[0][2])


def test_a_job_has_one_plan_and_another_trace_its_own(said, tmp_path):
    """Rank 1 loads for 3 ms longer. Its being late is an alternative to mending that, and saves nothing more."""
    ranks = Job(loader_us={1: 3000}).write(tmp_path)
    job, other = said("query", "diagnose", *ranks, SLOW, "--param", "profiler=keep").split(f"== {SLOW}\n")
    assert job.startswith("== A job of 2 ranks") and "The others wait for rank 1" in job
    assert numbered(job) == [("1", "host_pause")] and re.search(r"Alternatives.*\n- straggler \(rank 1\)", job)
    step, planned = map(float, re.findall(r"(?:A step takes|it would take) ([\d.]+) ms", job))
    assert step - planned == pytest.approx(3, abs=0.1)
    assert numbered(other)[0] == ("1", "blocking_sync")


def test_a_window_a_fault_and_no_finding(said, tmp_path):
    part = said("query", "diagnose", BEFORE, "--from", "+14ms", "--to", "+20ms")
    assert part.startswith("The chosen part of a step takes") and "No concrete change" in part and not numbered(part)
    (cut := tmp_path / "cut.json.gz").write_bytes(SLOW.read_bytes()[:-2000])
    plan = said("query", "diagnose", cut)
    assert plan.startswith("Fault: unhealthy_trace") and "what sets the pace is unsure" in " ".join(plan.split())
    facts = said("info", cut)
    assert re.search("data loss +compressed data is cut off", facts) and "tpext_" not in facts.split("\n", 1)[1]


def test_the_table_stays_for_sql_and_other_formats_and_the_shell_has_the_plan():
    script = ".run diagnose\nSELECT finding FROM diagnose;\n.format csv\ndiagnose;\n"
    plan, table, csv = re.split(r"(?m)^(?=finding)", run_cli("repl", SLOW, input=script).stdout)
    assert plan.startswith("A step takes") and "\nblocking_sync\n" in table and csv.startswith("finding,dur,")


def test_a_wrong_parameter_names_diagnose(capsys):
    assert main(["query", "diagnose", str(SLOW), "--param", "realstep=1"]) == 1
    assert "error: diagnose has no parameter realstep" in capsys.readouterr().err


def test_a_recording_stands_if_diagnose_fails(capsys, tmp_path):
    query.diagnose_capture([str(tmp_path / "gone.jsonl")])
    assert "warning: diagnose did not finish" in capsys.readouterr().err


@pytest.mark.parametrize("is_new_timed", [False, True])
def test_a_prediction_is_on_the_footing_that_both_sides_have(said, tmp_path, is_new_timed):
    def timed(path, ns):
        return changed(tmp_path, path, lambda trace: trace.update(tpext={"real_step_ns": ns}))

    base, new = timed(SLOW, 800_000), timed(QUICK, 600_000) if is_new_timed else QUICK
    document = json.loads(said("diff", base, new, "--format=json"))
    gone = [row for row in document["findings"] if row["status"] == "gone"]
    with load(base if is_new_timed else SLOW) as trace:
        [(alone,)] = rows(trace, "SELECT saving_dur FROM what_if", fix="remove_syncs", target="aten::item")
    assert (gone[0]["finding"], gone[0]["predicted_dur"]) == ("blocking_sync", alone)
    saving = document["saving"]
    assert saving["basis"] == ("timed" if is_new_timed else "traced")
    assert saving["real_dur"] == (200_000 if is_new_timed else pytest.approx(246_000, rel=0.1))


def test_findings_that_went_share_one_real_saving(said):
    table = said("diff", SLOW, QUICK, "--format=markdown").split("\n\n")[1].splitlines()[2:]
    cells = [[cell.strip() for cell in line.split("|")[1:5]] for line in table]
    assert [(row[0], bool(row[2]), bool(row[3])) for row in cells] == [
        ("blocking_sync (aten::item)", True, False),
        ("launch_bound", True, False),
        ("these 2 together", True, True),
    ]


@pytest.mark.parametrize(
    ("advice", "words"),
    [
        ("SELECT nonsense", "nonsense"),
        ("SELECT 'resize' AS edit, max(hash(range)) % 2 AS id FROM range(9e12::BIGINT)", "over 1 s"),
    ],
)
def test_a_gate_stands_if_diagnose_fails_or_is_slow(said, tmp_path, monkeypatch, advice, words):
    monkeypatch.setattr(diff, "_LEAST_DIAGNOSIS_S", 1 if "over" in words else 60)
    monkeypatch.setattr(diff, "_DIAGNOSIS_SHARE", 0)
    (tmp_path / "advice").mkdir()
    (tmp_path / "advice" / "own.sql").write_text(f"-- kind: concrete\n-- summary: s\n-- evidence: e\n{advice}")
    text = said("diff", SLOW, QUICK, "--fail-on", "step>+10%", "--library", tmp_path)
    assert "step>+10% passed" in text and re.search(f"Findings were not compared: .*{words}", text)


def test_a_trace_that_lost_data_passes_no_gate(said, tmp_path):
    cut = changed(tmp_path, QUICK, lambda trace: None)
    text = cut.read_text()
    cut.write_text(text[: text.rindex('"ph"')])
    arguments = ("diff", SLOW, cut, "--fail-on", "step>+10%", "--format=markdown", "--no-findings")
    comment = said(*arguments, status=4)
    assert re.match("- DAMAGED: .*cut off", comment) and "undecided" in comment and "passed" not in comment
    assert re.match("(?s)- DAMAGED: .* passed", said(*arguments, "--allow-loss"))


@pytest.mark.parametrize(("target", "shown"), [("(pauses)", "(pauses)"), ("load", "(load)"), ("(a) b", "((a) b)")])
def test_a_target_stands_in_one_pair_of_brackets(target, shown):
    assert name_of({"finding": "host_pause", "target": target}) == f"host_pause {shown}"
