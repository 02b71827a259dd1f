from contextlib import contextmanager

import pytest

from tpext.cli import main
from tpext.output import report


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    from tpext.recorder.browser import system_browser

    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=system_browser(), args=flags)


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    """Opens a report, which is written once. It must ask for nothing, and say nothing on the console."""
    written = {}

    @contextmanager
    def open_report(*arguments, width=1200, scheme="light", script=""):
        if arguments not in written:
            written[arguments] = tmp_path_factory.mktemp("report") / "report.html"
            assert main(["report", *map(str, arguments), "-o", str(written[arguments])]) == 0
        path = written[arguments]
        assert path.stat().st_size <= report.MAX_BYTES
        options = {"viewport": {"width": width, "height": 1200}, "permissions": ["clipboard-read", "clipboard-write"]}
        with browser.new_context(color_scheme=scheme, offline=True, **options) as context:
            page, requests, complaints = context.new_page(), [], []
            page.on("request", lambda request: requests.append(request.url))
            for event in ("console", "pageerror", "dialog"):
                page.on(event, lambda what: complaints.append(str(what)))
            page.add_init_script(script)
            page.goto(path.as_uri())
            page.wait_for_selector("main[aria-busy=false]")
            yield page
            assert (set(requests), complaints) == ({path.as_uri()}, [])

    return open_report
