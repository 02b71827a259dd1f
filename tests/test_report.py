"""`tpext report`, opened in real headless Chromium."""

import json
import os
import re
from contextlib import contextmanager

import pytest
from helpers import FIXTURES

from tpext import report
from tpext.cli import main

if os.environ.get("CI") != "true":
    pytest.importorskip("playwright")

from playwright.sync_api import expect, sync_playwright

from tpext.recorder.browser import system_browser

pytestmark = pytest.mark.skipif(not system_browser() and os.environ.get("CI") != "true", reason="no Chromium")

HOSTILE = "</script><img src=x onerror=alert(1)><a href='x'>&amp;"
MULTISTREAM, RECORDING = FIXTURES / "perfetto_multistream.pftrace", FIXTURES / "recording_v1.jsonl"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=system_browser(), args=flags)


@pytest.fixture
def opened(browser, tmp_path):
    """Writes a report and opens it. It must ask for nothing, and say nothing on the console."""

    @contextmanager
    def open_report(*arguments, width=1200, scheme="light"):
        path = tmp_path / "report.html"
        assert main(["report", *map(str, arguments), "-o", str(path)]) == 0
        assert path.stat().st_size <= report.MAX_BYTES
        viewport = {"width": width, "height": 1200}
        with browser.new_context(viewport=viewport, color_scheme=scheme, offline=True) as context:
            page, requests, complaints = context.new_page(), [], []
            page.on("request", lambda request: requests.append(request.url))
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda what: complaints.append(str(what)))
            page.goto(path.as_uri())
            page.wait_for_selector("main[aria-busy=false]")
            yield page
            assert (requests, complaints) == ([path.as_uri()], [])

    return open_report


def torch_trace(path, events):
    """From (category, name, start, length, args), in microseconds. A `stream` puts an event on the GPU."""
    listed = [
        {"ph": "X", "cat": cat, "name": name, "ts": ts, "dur": dur, "args": args}
        | ({"pid": 0, "tid": args["stream"]} if "stream" in args else {"pid": 9, "tid": 9})
        for cat, name, ts, dur, args in events
    ]
    path.write_text(json.dumps({"traceEvents": listed}))
    return path


@pytest.fixture
def two_kernels(tmp_path):
    # The second is launched at 20..25, queues until 50 and starts at 52. The host waits for it until 73.
    return torch_trace(
        tmp_path / "<b>&trace.json",
        [
            ("cuda_runtime", "cudaLaunchKernel", 0, 4, {"correlation": 1}),
            ("cuda_driver", "cuLaunchKernel", 20, 5, {"correlation": 2}),
            ("cuda_runtime", "cudaDeviceSynchronize", 30, 43, {"correlation": 3}),
            ("kernel", "first", 10, 40, {"device": 0, "stream": 7, "correlation": 1}),
            ("kernel", HOSTILE, 52, 18, {"device": 0, "stream": 7, "correlation": 2}),
        ],
    )


def view_of(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return [float(page.locator(".timeline").get_attribute(f"data-{end}")) / 1000 for end in ("from", "to")]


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
        causes = " ".join(page.locator(".causes").inner_text().split())
        assert "Latency 32 µs host call 5 µs queued 25 µs sync wait 0 ns residual 2 µs" in causes
        tail, head = (page.locator(f"g.launch {tag}.tip").bounding_box() for tag in ("circle", "path"))
        assert (tail["x"] + 2.5, tail["y"] + 2.5) == pytest.approx(point(page, "thread", 20), abs=4)
        assert (head["x"] + 8, head["y"] + 4) == pytest.approx(point(page, "stream 7", 52), abs=4)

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
        assert page.locator("h2").first.inner_text() == "Findings"
        assert page.locator("section > details pre:last-child").count() == page.locator("section").count()
        left, right = (side.bounding_box() for side in page.locator("#kernels .side").all())
        assert (left["y"] == right["y"]) == (width > 1000)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator("#memory_timeline .side").first).to_contain_text("No buffers: record the data")
        for panel in ("latency_histogram", "idle_causes", "memory_timeline", "memory_peak"):
            assert page.locator(f"#{panel} .side:last-child .chart .trace").count()
        red = int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        assert (red < 64) == (scheme == "dark")


def test_a_large_trace_is_summarised_until_it_fits(opened, tmp_path, monkeypatch):
    events = []
    for n in range(1, 3001):
        name = os.urandom(100).hex()  # does not compress
        events += [
            ("cuda_runtime", "cudaLaunchKernel", n * 10, 2, {"correlation": n}),
            ("kernel", name, n * 10 + 4, 3, {"device": 0, "stream": 7, "correlation": n}),
        ]
    monkeypatch.setattr(report, "_MOST_STAGES", 3000)
    monkeypatch.setattr(report, "MAX_BYTES", len(report.page.render([], {})) + 400_000)
    with opened(torch_trace(tmp_path / "large.json", events)) as page:
        expect(page.locator(".summarised")).to_contain_text(re.compile(r"1,\d\d\d of 3,000 stages"))
        expect(page.locator("#kernels")).to_contain_text("The first 10 of 3,000")


def test_a_window_limits_the_timeline_alone(opened, two_kernels):
    with opened(two_kernels, "--to", "+15us") as page:
        expect(page.locator("#timeline")).to_contain_text("1 of 2 stages")
        assert page.locator("#kernels tr").count() == 3
