"""For tests that read a report in Chromium. Without that, a test file that imports this is skipped."""

import os

import pytest

if os.environ.get("CI") != "true":
    pytest.importorskip("playwright")

from playwright.sync_api import expect

from tpext.recorder.browser import system_browser

if not system_browser() and os.environ.get("CI") != "true":
    pytest.skip("no Chromium", allow_module_level=True)

__all__ = ["expect", "marked", "view_of", "words"]


def view_of(page, side=0, of=".timeline"):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return [float(page.locator(of).nth(side).get_attribute(f"data-{end}")) / 1000 for end in ("from", "to")]


def marked(page, side=0, of=".timeline"):
    """From when to when the band reaches, in microseconds. It must be on the screen."""
    start, end = view_of(page, side, of)
    timeline = page.locator(of).nth(side)
    expect(timeline).to_be_in_viewport(ratio=0.99)
    x, width = (float(timeline.locator(".band").get_attribute(name)) for name in ("x", "width"))
    scale = (end - start) / timeline.evaluate("(node) => node.clientWidth")
    assert width > 100
    return pytest.approx((start + x * scale, start + (x + width) * scale), abs=0.01)


def words(locator):
    return " ".join(locator.inner_text().split())
