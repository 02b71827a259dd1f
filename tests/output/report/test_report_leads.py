"""Where a report's clicks and keys lead, and how its reader gets back."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import FIXTURES, ROOT, load, rows
from programs import Program
from reports import expect, marked, view_of, words

from tpext.output.report.names import labels_of

LOOKS = [(1400, "light"), (800, "dark")]
RECORDING = FIXTURES / "recording_v2.jsonl"
NODE_MODULES = ROOT / "node_modules"


@pytest.mark.skipif(not NODE_MODULES.is_dir() and os.environ.get("CI") != "true", reason="needs `npm ci`")
def test_a_hitch_of_a_fresh_three_js_recording_leads_to_its_line(opened, tmp_path):
    site = shutil.copytree(ROOT / "tests/recorder/pages/three", tmp_path / "site")
    (site / "node_modules").symlink_to(NODE_MODULES)
    line = next(n for n, text in enumerate((site / "scene.js").read_text().splitlines(), 1) if "// draws" in text)
    path = tmp_path / "three.jsonl"
    record = ["record", f"{site}?faults", "-o", str(path), "--software", "--timeout", "240"]
    subprocess.run([sys.executable, "-m", "tpext", *record], check=True, capture_output=True)
    with load(path) as trace:
        [(pipeline,)] = rows(trace, "SELECT pipeline FROM pipelines WHERE is_late")
    for width, scheme in LOOKS:
        with opened(path, width=width, scheme=scheme) as page:
            page.locator("#frames .point").nth(8).click(force=True)
            details, cause = page.locator(".details"), page.locator(".within li").first
            expect(details.locator(".name")).to_have_text("frame 8")
            expect(cause).to_contain_text(
                f"Pipeline {pipeline} was built late, in the running loop, and stalled it for"
            )
            expect(cause.locator(".where")).to_have_text(f"At tick scene.js:{line}")
            expect(cause).to_be_in_viewport(ratio=0.99)
            cause.locator(".link").click()
            expect(details.locator(".name")).to_have_text("createRenderPipeline")
            expect(details).to_contain_text(f"Pipeline {pipeline} was built late")
            expect(details.locator(".where")).to_have_text(f"At tick scene.js:{line}")


def test_a_recording_without_stacks_says_so(opened, tmp_path):
    lines = [line for line in RECORDING.read_text().splitlines(True) if json.loads(line)["event"] != "stack"]
    (tmp_path / "bare.jsonl").write_text("".join(lines))
    with opened(tmp_path / "bare.jsonl") as page:
        page.locator("#pipelines .link").first.click()
        expect(page.locator(".details")).to_contain_text("Pipeline cull #87579efc was built before the loop")
        expect(page.locator(".details")).to_contain_text("This trace has no stacks")


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    """Steps whose marks leave gaps. Each has two products on an H100, whose kernels differ only near their ends."""
    program = Program()
    for step in range(3):
        start = program.now
        for size, dur in ((1024, 100), (2048, 400)):
            began = program.now
            program.now += 1
            program.launch(f"sm90_xmma_gemm_f32f32_f32f32_f32_nn_n_stage3_warpsize2x2x1_tilesize{size}_execute", dur)
            shapes = {"Input Dims": [[size, size]] * 2, "Input type": ["float"] * 2}
            program.events[-2]["args"] |= (link := {"External id": program.correlation})
            program.span("cpu_op", "aten::mm", began, program.now + 1, **shapes, **link)
            program.now += 2
        program.sync()
        program.span("user_annotation", f"ProfilerStep#{step}", start, program.now)
        program.now += 30
    trace = json.loads(program.trace())
    trace["deviceProperties"][0]["name"] = "NVIDIA H100"
    path = tmp_path_factory.mktemp("trace") / "products.json"
    path.write_text(json.dumps(trace))
    return path


@pytest.mark.parametrize(("width", "scheme"), LOOKS)
def test_the_roofline_has_each_product_under_its_roof(opened, products, width, scheme):
    with opened(products, width=width, scheme=scheme) as page:
        roof, dots = page.locator("#efficiency .chart").evaluate("(node) => node.data")
        assert (roof["x"][1], roof["y"][1:]) == (pytest.approx(67 / 3.35), [67, 67])
        # 2 n^3 operations on three matrices of 4 n^2 bytes
        expected = [(size / 6, 2 * size**3 / dur / 1e6) for size, dur in ((1024, 100), (2048, 400))]
        assert sorted(zip(dots["x"], dots["y"], strict=True)) == list(map(pytest.approx, expected))
        page.locator("#efficiency .point").nth(dots["x"].index(min(dots["x"]))).click(force=True)
        start, end = marked(page).expected
        assert end - start == pytest.approx(100, abs=0.01)

        names = page.locator("#kernels .link")
        assert ["tilesize2048" in name for name in names.all_inner_texts()] == [True, False]
        assert names.evaluate_all("(all) => all.every((one) => one.scrollWidth <= one.clientWidth)")
        page.get_by_placeholder("Find by name").fill(names.first.inner_text())
        expect(page.locator(".matches")).to_contain_text("3 matches")


def test_names_that_begin_alike_keep_each_difference():
    head, middle = (
        "void at::native::elementwise_kernel<128, 4, at::native::",
        "Functor<float, float, float, float>, " * 3,
    )
    names = [f"{head}{op}{middle}{kind}>(int)" for op in ("Add", "Mul") for kind in ("Half", "Double")]
    labels = labels_of([*names, f"{names[0][:-5]}(long)", "short", None])
    assert len(set(labels)) == 7 and labels[-2:] == ["short", "(no name)"]
    assert all("Mul" in label and kind in label for label, kind in zip(labels[2:], ("Half", "Double"), strict=False))
    assert max(map(len, labels)) < 100


def test_a_step_is_as_long_in_the_timeline_as_in_its_table(opened, products):
    with opened(products) as page:
        row = page.locator("#frames tr", has_text="step 0")
        assert words(row.locator("td").nth(2)) == "539 µs"
        row.click()
        assert "step 0 539 µs · on Phases" in words(page.locator(".details"))
        assert "Its own mark ends after 509 µs" in words(page.locator(".details"))


def test_a_caption_goes_with_its_mark_and_the_menu_takes_arrow_keys(opened, products):
    with opened(products) as page:
        caption, menu = page.locator(".caption"), page.get_by_label("Go to a phase")
        page.locator("#kernels .link").last.click()
        expect(caption).to_be_visible()
        for key, is_shown in (("a", False), ("d", True)):
            for _ in range(8):
                page.keyboard.press(key)
            expect(caption).to_be_visible(visible=is_shown)
        for step in range(3):
            menu.press("ArrowDown") if not step else page.keyboard.press("ArrowDown")
            expect(menu).to_be_focused()
            expect(menu.locator(":checked")).to_have_text(f"step {step}")
            assert view_of(page)[0] == pytest.approx(539 * step, abs=20)
        expect(caption).to_be_hidden()


def test_back_returns_and_a_reload_keeps_the_view(opened):
    def seen(page):
        page.wait_for_selector("main[aria-busy=false]")
        ticks = [box.is_checked() for box in page.locator(".findings input").all()]
        texts = [words(page.locator(part)) for part in (".caption", ".details", ".outcome")]
        return view_of(page), texts, ticks, page.evaluate("scrollY")

    with opened(FIXTURES / "torch_regress_after.json.gz") as page:
        page.locator(".findings input").first.uncheck()
        page.locator("#latency .link").first.scroll_into_view_if_needed()
        first = seen(page)
        page.locator("#latency .link").first.click()
        page.keyboard.press("w")
        second = seen(page)
        assert second[0] != first[0] and second[3] != first[3] and "Marked" in second[1][0]
        page.reload()
        assert seen(page) == second
        page.go_back()
        assert seen(page) == first
        page.go_forward()
        assert seen(page) == second


def test_a_snapshot_has_no_plan_and_its_peak_names_a_line(opened):
    with opened(FIXTURES / "snapshot_late.pickle.gz") as page:
        expect(page.locator(".opening")).to_have_text("There is no step to time, so there is no plan.")
        expect(page.locator("#memory_peak .legend")).to_have_text("storage")
        page.locator("#memory_peak .point").first.click(force=True)
        expect(page.locator(".caption")).to_have_text(re.compile("^Marked, .* made at train oom.py:18$"))
