"""`tpext report`, opened in real headless Chromium."""

import io
import json
import os
import re
import shlex
import shutil

import pytest
from helpers import FIXTURES, load, rows
from programs import Program
from reports import expect, marked, view_of, words

from tpext.cli import main
from tpext.output import report

HOSTILE = "</script><img src=x onerror=alert(1)><a href='x'>&amp;"
MULTISTREAM, RECORDING = FIXTURES / "perfetto_multistream.pftrace", FIXTURES / "recording_v2.jsonl"
PAIR = FIXTURES / "torch_regress_before.json.gz", FIXTURES / "torch_regress_after.json.gz"
WIDE = FIXTURES / "wide_bucket.jsonl", FIXTURES / "wide_lazyRelease.jsonl"

# Notes each label that a canvas draws: its text, its colour, the colour under it, and whether it ends inside.
SPY = """
window.labels = [];
const { fillText } = CanvasRenderingContext2D.prototype;
const { getContext } = HTMLCanvasElement.prototype;
HTMLCanvasElement.prototype.getContext = function (kind) {
  return getContext.call(this, kind, { willReadFrequently: true });
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  const under = [...this.getImageData(x + 2, y, 1, 1).data];
  labels.push([text, this.fillStyle, under, x + this.measureText(text).width <= this.canvas.width]);
  fillText.call(this, text, x, y);
};
"""


def torch_trace(path, events):
    """From (category, name, start, length, args), in microseconds. A `stream` puts an event on the GPU."""
    listed = [
        {"ph": "X", "cat": cat, "name": name, "ts": ts, "dur": dur, "args": args}
        | ({"pid": 0, "tid": args["stream"]} if "stream" in args else {"pid": 9, "tid": 9})
        for cat, name, ts, dur, args in events
    ]
    path.write_text(json.dumps({"traceEvents": listed}))
    return path


@pytest.fixture(scope="module")
def two_kernels(tmp_path_factory):
    # The second is launched at 20..25, queues until 50 and starts at 52. The host waits for it until 73.
    return torch_trace(
        tmp_path_factory.mktemp("trace") / "<b>&trace.json",
        [
            ("cuda_runtime", "cudaLaunchKernel", 0, 4, {"correlation": 1}),
            ("cuda_driver", "cuLaunchKernel", 20, 5, {"correlation": 2}),
            ("cuda_runtime", "cudaDeviceSynchronize", 30, 43, {"correlation": 3}),
            ("kernel", "first", 10, 40, {"device": 0, "stream": 7, "correlation": 1}),
            ("kernel", HOSTILE, 52, 18, {"device": 0, "stream": 7, "correlation": 2}),
        ],
    )


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Under a name that a shell must be given in quotes."""
    return shutil.copy(RECORDING, tmp_path_factory.mktemp("trace") / "a page's run.jsonl")


def point(page, row, microseconds):
    """Where a time lies on the first lane of the row with this label."""
    start, end = view_of(page)
    label, whole = page.locator(".row", has_text=row).bounding_box(), page.locator(".timeline").bounding_box()
    return whole["x"] + (microseconds - start) / (end - start) * whole["width"], label["y"] + label["height"] + 8


def arrows(page):
    view_of(page)
    script = "(all) => all.map((g) => [g.getAttribute('class'), g.dataset.from, g.dataset.to])"
    return sorted(map(tuple, page.locator(".timeline g").evaluate_all(script)))


def test_a_click_shows_that_slices_arrows_and_causes(opened, two_kernels):
    with opened(two_kernels) as page:
        page.get_by_text("Show all").click()
        page.mouse.click(*point(page, "stream 7", 60))
        assert arrows(page) == [
            ("launch", "cuLaunchKernel", HOSTILE),
            ("wait", HOSTILE, "cudaDeviceSynchronize"),
        ]
        causes = words(page.locator(".causes"))
        assert "Latency 32 µs host call 5 µs queued 25 µs sync wait 0 ns residual 2 µs" in causes
        tail, head = (page.locator(f"g.launch {tag}.tip").bounding_box() for tag in ("circle", "path"))
        assert (tail["x"] + 2.5, tail["y"] + 2.5) == pytest.approx(point(page, "thread", 20), abs=4)
        assert (head["x"] + 8, head["y"] + 4) == pytest.approx(point(page, "stream 7", 52), abs=4)

        page.locator("#latency tr", has_text="first").click()  # the queue stood idle from its launch at 0 until 10
        assert marked(page) == (0, 50)
        expect(page.locator(".details .name")).to_have_text("first")

        page.get_by_text("Show all").click()
        page.mouse.click(*point(page, "thread", 2))
        assert arrows(page) == [("launch", "cudaLaunchKernel", "first")]
        page.mouse.click(*point(page, "thread", 12))
        assert arrows(page) == []

        before = view_of(page)
        page.keyboard.press("w")
        start, end = view_of(page)
        assert end - start == pytest.approx((before[1] - before[0]) * 2 / 3)
        page.mouse.down()
        page.mouse.move(*point(page, "thread", start + 10), steps=3)
        page.mouse.up()
        assert view_of(page)[0] < start


def test_a_barrier_that_stalled_nothing_has_no_arrow(opened):
    with opened(FIXTURES / "recording_v1.jsonl") as page:
        page.locator("#kernels tr", has_text="first").click()
        expect(page.locator(".details")).to_contain_text("barrier, stalled 0")
        assert [kind for kind, *_ in arrows(page)] == ["launch"]


def test_names_stay_text(opened, two_kernels):
    with opened(two_kernels) as page:
        page.get_by_placeholder("Find by name").fill("onerror")
        page.keyboard.press("Enter")
        expect(page.locator(".details .name")).to_have_text(HOSTILE)
        expect(page.locator("#kernels td").nth(6)).to_have_attribute("title", HOSTILE)
        expect(page.locator("h1")).to_have_text("<b>&trace.json")
        assert page.locator("main img, main a, h1 b").count() == 0


@pytest.mark.parametrize(("width", "scheme"), [(1400, "light"), (360, "dark")])
def test_several_traces_stand_side_by_side_where_there_is_room(opened, width, scheme):
    with opened(MULTISTREAM, RECORDING, width=width, scheme=scheme) as page:
        assert page.locator("h2").first.inner_text() == "Plan"
        expect(page.locator("#changes.unfilled")).to_contain_text("cannot be compared")
        left, right = (side.bounding_box() for side in page.locator("#kernels .side").all())
        assert (left["y"] == right["y"]) == (width > 1000)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#memory_timeline .side").first).to_contain_text("No buffers: record the data")
        for panel in ("latency_histogram", "idle_causes", "memory_timeline", "memory_peak"):
            assert page.locator(f"#{panel} .side:last-child .chart .trace").count()
        red = int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        assert (red < 64) == (scheme == "dark")


def test_findings_and_rows_lead_to_their_places(opened, recording):
    with load(RECORDING) as trace:
        [(zero,)] = rows(trace, "SELECT start_ts FROM trace_bounds")
        [(ts, end, location)] = rows(trace, "SELECT ts, end_ts, location FROM diagnose WHERE finding = 'queue_bound'")
        [longest] = rows(trace, "SELECT ts, ts + dur FROM gpu_render_stage ORDER BY dur DESC LIMIT 1")

    def times(*stamps):
        return tuple((stamp - zero) / 1000 for stamp in stamps)

    with opened(recording) as page:
        finding = page.locator(".findings li", has_text="costliest family")
        assert "would save 4.59 ms" in words(finding)
        assert f"Where {location} Why" in words(finding)
        assert "would take 22.4 ms instead of 27 ms" in words(finding)
        finding.locator(".head").click()
        assert marked(page) == times(ts, end)
        expect(page.locator(".caption")).to_contain_text("costliest family")
        assert page.locator(".caption .note").count() == 0

        for panel in ("kernels", "operators"):
            page.keyboard.press("Escape")
            expect(page.locator(".band")).to_have_count(0)
            page.locator(f"#{panel} td").nth(1).click()
            assert marked(page) == times(*longest)
            expect(page.locator(".details .name")).to_have_text("cull #87579efc")

        assert "3 in all, median 21.4 ms 1 hitch" in words(page.locator("#frames"))
        page.locator("#frames tr", has_text="hitch").click()
        assert marked(page) == times(633_065_000, 676_755_000)
        page.locator("#frames .point").nth(1).click(force=True)
        assert marked(page) == times(676_755_000, 698_105_000)

        assert words(page.locator("#pipelines tr").nth(1)) == "cull #87579efc async 50.1 ms 50.1 ms 2"
        page.locator("#pipelines .link").first.press("Enter")
        assert marked(page) == times(563_180_000, 613_255_000)


def test_the_head_the_keys_and_the_empty_panels(opened, recording, capsys):
    assert main(["info", str(recording)]) == 0
    [clocks] = re.findall(r"GPU clocks +(.*known to within.*)", capsys.readouterr().out)
    with opened(recording) as page:
        expect(page.locator("header .clocks")).to_have_text(f"GPU clocks: {clocks}. A latency may be off by that much.")
        assert page.locator(".keys kbd:visible").all_inner_texts() == ["W", "S", "A", "D", "←", "→", "Esc"]
        for clicked in ("#kernels td", ".details .link", "text=Show all", "h1"):
            page.locator(clicked).first.click()
            start, end = view_of(page)
            page.keyboard.press("w")
            after = view_of(page)
            assert after[1] - after[0] == pytest.approx((end - start) * 2 / 3), clicked
        page.get_by_placeholder("Find by name").press("w")
        assert view_of(page) == after
        assert page.locator("#stragglers").bounding_box()["height"] < 32


def test_every_command_and_query_is_copied_and_runs(opened, recording, capsys, monkeypatch):
    with opened(recording, "--phase", "frame 1") as page:
        page.locator("details").evaluate_all("(all) => all.forEach((one) => { one.open = true; })")
        shown = page.locator(".copyable > :first-child").all_text_contents()
        assert page.locator(".copyable button").count() == len(shown) == page.locator("pre, code:not(.where *)").count()
        for block in page.locator("#timeline .copyable, .findings li:first-child .copyable").all():
            block.get_by_text("Copy", exact=True).click()
            expect(block.locator("button")).to_have_text("Copied")
            assert page.evaluate("navigator.clipboard.readText()") == block.locator("> *").first.text_content()
        timeline = page.locator("#timeline pre").all_text_contents()
        drawn = re.findall(r"(\d+) of", words(page.locator("#timeline .side > .note")))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(timeline[1].encode())))
    assert main(shlex.split(timeline[0])[1:]) == 0
    assert "cull #" in capsys.readouterr().out
    with load(recording) as trace:
        assert len(rows(trace, timeline[1])) == sum(map(int, drawn))
        for text in dict.fromkeys(shown):
            if text.startswith("tpext query"):
                assert main(shlex.split(text)[1:]) == 0, text
                printed = capsys.readouterr().out
                assert "idle_dur" in printed.splitlines()[0] or not text.startswith("tpext query latency ")
            elif text != timeline[0]:
                assert rows(trace, text), text


def test_search_finds_names_as_they_are_printed(opened):
    with opened(*PAIR) as page:
        box, status = page.get_by_placeholder("Find by name").first, page.locator(".matches").first
        printed = page.locator("#kernels .side:first-child .link").all_inner_texts()
        assert any(name.endswith("...") for name in printed)
        for name in printed:
            box.fill(f"  {name} ")
            expect(status).to_contain_text("60 matches")
        box.press("Enter")
        box.press("Enter")
        expect(status).to_have_text("2 of 60")
        box.fill("step 3")
        box.press("Enter")
        expect(status).to_have_text("1 of 1")
        expect(page.locator(".details").first).to_contain_text("on Phases")
        box.fill("no such thing")
        expect(status).to_contain_text("No match")


def test_a_pair_shows_what_changed_on_shared_scales(opened, capsys):
    with opened(*PAIR) as page:
        assert "step.p50 731 µs 977 µs +246 µs (+33.6%) worse" in words(page.locator("#changes"))
        assert main(shlex.split(page.locator("#changes pre").text_content())[1:]) == 0
        printed = " ".join(capsys.readouterr().out.split())
        assert printed.startswith(" ".join(page.locator(".headline").all_inner_texts()))
        expect(page.locator(".headline").last).to_contain_text("aten::item")
        for _ in range(2):
            left, right = (end - start for start, end in (view_of(page, 0), view_of(page, 1)))
            assert left == pytest.approx(right)
            page.get_by_label("Zoom in").last.click()
        assert right < 962  # half of what the longer step took
        last = [side.locator(".point").last.bounding_box()["height"] for side in page.locator("#frames .side").all()]
        assert last[0] / last[1] == pytest.approx(710 / 962, abs=0.02)

        page.locator("#changes tr", has_text="wait: cudaStreamSynchronize in aten::item").click()
        with load(PAIR[1]) as trace:
            [wait] = rows(
                trace,
                """SELECT (ts - start_ts) / 1000, (ts + dur - start_ts) / 1000 FROM slice, trace_bounds
                WHERE name = 'cudaStreamSynchronize'
                  AND parent_id IN (SELECT id FROM slice WHERE name LIKE '%scalar_dense')
                ORDER BY ts DESC LIMIT 1""",
            )
        assert marked(page, 1) == wait
        start, end = view_of(page, 0)  # the other trace shows its step of that name
        with load(PAIR[0]) as trace:
            [(ts, dur)] = rows(trace, "SELECT ts - start_ts, dur FROM frames, trace_bounds ORDER BY ts DESC LIMIT 1")
        assert ts <= 1000 * (start + end) / 2 <= ts + dur + 1


def test_memory_is_drawn_as_it_was_live(opened):
    with opened(*WIDE) as page:
        line = page.locator("#memory_timeline .chart").first.evaluate("(node) => node.data.at(-1)")
        held = zip(line["y"], line["x"], line["x"][1:], strict=False)
        # The peak of 390 MB lasts for 0.58 s in the first run, and for moments in the other two.
        assert line["line"]["shape"] == "hv"
        assert sum(end - ts for level, ts, end in held if level > 390e6) == 3_319_505_000 - 2_743_465_000
        assert line["y"].count(390_362_880) == 3
        bars = [side.locator(".point").first.bounding_box() for side in page.locator("#memory_peak .side").all()]
        assert bars[1]["width"] / bars[0]["width"] == pytest.approx(182 / 221, abs=0.01)
        row = page.locator("#memory tr", has_text="run 2").first
        assert words(row) == "run 2 302 MB 302 MB 88.6 MB 390 MB"
        row.click()
        expect(page.locator(".details .name").first).to_have_text("run 2")


def contrast(*colours):
    def luminance(colour):
        red, green, blue = (c / 255 / 12.92 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in colour[:3])
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    return max(map(luminance, colours)) / min(map(luminance, colours))


@pytest.fixture(scope="module")
def colourful(tmp_path_factory):
    """Kernels of 16 colours, and a deep stack and four slices that do not nest, all on one thread."""
    program = Program()
    for number in range(16):
        program.launch(f"kernel {number}", 50)
    program.sync()
    for number in range(4):
        program.span("cpu_op", f"crossing {number}", 100 + 50 * number, 400 + 50 * number)
    for number in range(12):
        program.span("cpu_op", f"nested {number}", 600 + number, 800 - number)
    path = tmp_path_factory.mktemp("trace") / "colourful.json"
    path.write_bytes(program.trace())
    return path


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_labels_can_be_read(opened, colourful, scheme):
    with opened(colourful, scheme=scheme, script=SPY) as page:
        assert page.locator(".row").all_inner_texts() == ["thread 1", "GPU · stream 7"]
        page.get_by_text("Taller rows").click()
        page.get_by_text("Show all").click()
        for key in "wddddddd":  # takes a tick past the right edge
            page.keyboard.press(key)
            view_of(page)
        labels = page.evaluate("labels")
        card = page.locator("#timeline").evaluate("(node) => getComputedStyle(node).backgroundColor")
        names = {text for text, *_ in labels}
        assert {"nested 11", *(f"crossing {n}" for n in range(4)), *(f"kernel {n}" for n in range(16))} <= names
        for text, ink, under, ends_inside in labels:
            behind = under if under[3] else list(map(int, re.findall(r"\d+", card)))
            assert contrast(bytes.fromhex(ink[1:]), behind) >= 4.5, text
            assert ends_inside or not text.endswith("µs"), text
        for chart in page.locator(".chart").all():
            last, whole = chart.locator(".xtick text").last.bounding_box(), chart.bounding_box()
            assert last["x"] + last["width"] <= whole["x"] + whole["width"]


def test_a_large_trace_is_summarised_until_it_fits(opened, tmp_path, monkeypatch):
    events = []
    for n in range(1, 3001):
        name = os.urandom(100).hex()  # does not compress
        events += [
            ("cuda_runtime", "cudaLaunchKernel", n * 10, 2, {"correlation": n}),
            ("kernel", name, n * 10 + 4, 3, {"device": 0, "stream": 7, "correlation": n}),
        ]
    monkeypatch.setattr(report, "_MOST_STAGES", 3000)
    monkeypatch.setattr(report.plan, "_MOST_DRAWN", 50)
    monkeypatch.setattr(report, "MAX_BYTES", len(report.page.render({})) + 400_000)
    with opened(torch_trace(tmp_path / "large.json", events)) as page:
        expect(page.locator(".summarised")).to_contain_text(re.compile(r"1,\d\d\d of 3,000 stages"))
        expect(page.locator("#kernels")).to_contain_text("The first 10 of 3,000")
        expect(page.locator(".prediction")).to_contain_text("Grey bars stand for several stages")
        page.get_by_text("Show in the timeline").click()
        expect(page.locator(".caption")).to_contain_text("Some slices are left out here")


def test_a_window_limits_the_timeline_alone(opened, two_kernels):
    with opened(two_kernels, "--to", "+15us") as page:
        expect(page.locator("#timeline")).to_contain_text("1 of 2 stages")
        assert page.locator("#kernels tr").count() == 3
        page.locator("#kernels td").nth(6).click()
        expect(page.locator(".caption")).to_contain_text("outside the time that this timeline draws")
