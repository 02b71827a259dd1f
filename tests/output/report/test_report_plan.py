"""The report's plan: its words, its ticks and its predicted timeline."""

import base64
import gzip
import json
import re
import shlex
import tarfile

import pytest
from fleets import rank
from helpers import load, rows
from programs import Program
from reports import expect, marked, view_of, words

from tpext.cli import main
from tpext.replay import choices
from tpext.replay.words import duration

LOOKS = pytest.mark.parametrize(("width", "scheme"), [(1400, "light"), (800, "dark")])


@pytest.fixture(scope="module")
def wasteful(tmp_path_factory):
    """Each step loads a batch, launches tiny kernels, and reads a value back in the middle of those."""
    program = Program()
    for step in range(4):
        start = program.now
        program.span("user_annotation", "load_batch", start + 1, start + 400)
        program.now += 401
        for number in range(120):
            began = program.now
            program.now += 3
            if number == 60:
                program.call("cudaMemcpyAsync", 4)
                program.run("Memcpy DtoH (Device -> Pageable)", 1, bytes=4)
                program.sync()
            else:
                program.launch("tiny", 2)
            program.now += 3
            program.span("cpu_op", "aten::item" if number == 60 else "aten::add", began, program.now)
        program.sync()
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
    path = tmp_path_factory.mktemp("trace") / "wasteful.json"
    path.write_bytes(program.trace())
    return path


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Rank 1 arrives 415 us into each step, 309 us after the others, and its clock is 70 ms ahead."""
    folder = tmp_path_factory.mktemp("job")
    with tarfile.open(folder / "job.tar", "w") as archive:
        for number, trace in enumerate([rank(0), rank(1, 309, 70_000), rank(2)]):
            (folder / f"{number}.json").write_bytes(trace)
            archive.add(folder / f"{number}.json", f"{number}.json")
    return folder / "job.tar"


def choices_in(page):
    packed = page.locator("#data").text_content()
    return json.loads(gzip.decompress(base64.b64decode(packed)))["plans"][0]["choices"]


def ticks(page):
    return [box.is_checked() for box in page.locator(".findings input").all()]


def predicted_length(page):
    """That of the bar under the last heading of the predicted timeline, from the canvas's pixels, in microseconds."""
    start, end = view_of(page, of=".sketch")
    script = """(node) => {
      const canvas = node.querySelector("canvas");
      const y = [...node.querySelectorAll(".row.phases")].at(-1).offsetTop + 17;
      const copy = new OffscreenCanvas(canvas.width, 1).getContext("2d", { willReadFrequently: true });
      copy.drawImage(canvas, 0, -y);
      const { data } = copy.getImageData(0, 0, canvas.width, 1);
      return data.filter((red, at) => at % 4 === 0 && data[at + 1] > red + 30).length / canvas.width;
    }"""
    return pytest.approx(page.locator(".sketch").evaluate(script) * (end - start), abs=(end - start) / 200)


@LOOKS
def test_the_plan_is_the_terminals_and_ticks_are_replayed(opened, wasteful, capsys, monkeypatch, width, scheme):
    monkeypatch.setenv("COLUMNS", "500")
    assert main(["query", "diagnose", str(wasteful)]) == 0
    printed = capsys.readouterr().out
    with load(wasteful) as trace:
        steps = rows(trace, "SELECT fix, coalesce(target, ''), after FROM diagnose WHERE plan_step > 0")
        [graph], [pause] = ([n for n, step in enumerate(steps) if step[0] == fix] for fix in ("graph", "faster_host"))
        needed = [fix for fix, *_ in steps].index(steps[graph][2])

        def what_if(*numbers):
            fix, target = (mark.join(steps[n][at] for n in numbers) for at, mark in enumerate("+;"))
            [row] = rows(
                trace,
                "SELECT saving_dur, predicted_dur FROM what_if",
                fix=fix,
                target=target,
                scale="0",
                profiler="remove",
            )
            return row

        joint, alone = what_if(needed, graph), what_if(pause)
    assert len(steps) == 3
    with opened(wasteful, width=width, scheme=scheme) as page:
        opening = page.locator(".opening").all_inner_texts()
        assert " ".join(printed.split()).startswith(" ".join(opening)) and len(opening) == 2
        assert page.locator(".steps .head").all_inner_texts() == re.findall(r"(?m)^\d\. .*", printed)
        expect(page.locator(".outcome")).to_contain_text(opening[1])
        expect(page.locator("#diagnose")).to_contain_text("This trace has no stacks")
        boxes, outcome = page.locator(".findings input"), page.locator(".outcome")

        boxes.nth(needed).uncheck()  # the graph goes with it
        assert ticks(page) == [n == pause for n in range(3)]
        expect(outcome).to_contain_text(f"save {duration(alone[0])}.After change {pause + 1} it")
        assert alone[1] / 1000 == predicted_length(page)

        boxes.nth(pause).uncheck()
        expect(outcome).to_contain_text("Tick changes")
        boxes.nth(graph).check()  # and comes with it
        assert ticks(page) == [n != pause for n in range(3)]
        expect(outcome).to_contain_text(f"save {duration(joint[0])}.")
        expect(outcome).to_be_in_viewport()
        assert joint[1] / 1000 == predicted_length(page)
        assert page.locator(".band").count() == 0  # a tick leads nowhere else
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_recorded_step_is_drawn_as_it_ran(opened, wasteful):
    with opened(wasteful) as page:
        drawing = choices_in(page)["drawing"]
    with load(wasteful) as trace:
        stages = rows(
            trace,
            """SELECT own.ts - step.ts, own.dur FROM gpu_render_stage AS own
            JOIN phase AS step ON own.ts BETWEEN step.ts AND step.ts + step.dur WHERE step.name = $name ORDER BY 1""",
            name=drawing["step"],
        )
    real, at = drawing["real"], 0
    drawn = [(at := at + step, dur) for step, dur in zip(real["step"], real["dur"], strict=True)]
    names = [name for row in drawing["rows"] for name, *_ in row["parts"]]
    assert drawn[: len(stages)] == stages and len(stages) == 120
    assert drawn[names.index("load_batch")] == (1000, 399_000)


def test_later_steps_need_all_above_them(opened, wasteful, monkeypatch):
    monkeypatch.setattr(choices, "_MOST_FREE", 1)
    with opened(wasteful, "--threads", "1") as page:
        assert [one["steps"] for one in choices_in(page)["sets"]] == [[1], [1, 2], [1, 2, 3]]
        page.locator(".findings input").nth(0).uncheck()
        assert ticks(page) == [False] * 3
        page.locator(".findings input").nth(2).check()
        assert ticks(page) == [True] * 3


@LOOKS
def test_a_job_has_one_plan_and_shows_a_collective_on_every_rank(opened, job, capsys, width, scheme):
    with opened(job, width=width, scheme=scheme) as page:
        assert page.locator("#changes").count() == 0
        assert page.locator(".opening").count() == 2
        finding = page.locator(".steps li", has_text="waits for rank 1")
        expect(finding).to_be_in_viewport()
        expect(page.locator(".prediction")).to_contain_text("on rank 0")
        # A rank that waited gains with the job, though nothing is changed on it.
        own = choices_in(page)
        assert [(one["steps"], one["times"]["length"], one["saving"]) for one in own["sets"]] == [
            ([1], 128_000, "309 us")
        ]
        assert own["drawing"]["real"]["length"] == 437_000
        assert words(page.locator("#stragglers tr").nth(1)).startswith("1.json 1 3 927 µs")

        for clicked in ("#stragglers td", "#collectives td", ".steps .link"):
            page.locator(".viewer").first.get_by_text("Show all").click()
            page.locator(clicked).first.click()
            start, end = marked(page, of=".ranks").expected
            assert (start % 437, end - start) == pytest.approx((106, 329), abs=0.01), clicked
            assert [view_of(page, side) for side in range(3)] == [view_of(page, of=".ranks")] * 3
            said = [words(caption).rpartition(": ")[2] for caption in page.locator(".caption").all()]
            assert said == [
                "rank 1 came last, 309 µs after rank 0.",
                "rank 0 waits 309 µs for rank 1.",
                "rank 1 comes last.",
                "rank 2 waits 309 µs for rank 1.",
            ]
            assert page.locator(".side .details .name").all_inner_texts() == ["custom_kernel"] * 3
        commands = [
            finding.locator(".copyable code").inner_text(),
            page.locator("#collectives pre").first.text_content(),
        ]
    for command in commands:
        assert main(shlex.split(command)[1:]) == 0
        assert "skew_dur" in capsys.readouterr().out
