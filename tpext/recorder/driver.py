"""Runs a page in Chromium under the recorder, until something ends the recording."""

import asyncio
import contextlib
import json
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http.client import responses
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Playwright, async_playwright
from playwright.async_api import Error as PlaywrightError

from tpext.base.errors import Error
from tpext.recorder import browser, bundle, redact, source_maps
from tpext.recorder.capture import Capture
from tpext.recorder.serve import reachable
from tpext.recorder.targets import Pages, Target

_VIEWPORT = {"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": False}
_STATUS = "performance.getEntriesByType('navigation')[0]?.responseStatus"
_POLL_SECONDS = 0.1
_DRAIN_SECONDS = 10  # how long a busy or hung page gets to hand over its last lines


@dataclass(frozen=True)
class Options:
    output: Path
    timeout: float | None = None
    until: str | None = None
    timestamps: bool = True
    chromium_trace: Path | None = None
    browser: str | None = None
    browser_args: Sequence[str] = ()
    headed: bool = False
    software: bool = False


@dataclass(frozen=True)
class Result:
    ending: str  # finished, until, timeout, interrupted, closed or crashed
    files: list[Path]
    counts: dict[str, int]  # lines by event
    notes: list[str]


Tell = Callable[[str], None]


def record(page: str, options: Options, on_start: Tell = lambda url: None, on_note: Tell = lambda note: None) -> Result:
    """Records `page`, a URL or a local file or folder. `on_note` hears each of the result's notes as it arises."""
    with reachable(page, on_note) as url:
        try:
            return asyncio.run(_record(url, options, on_start, on_note))
        except Error as error:
            raise Error(redact.text(str(error))) from None


async def _record(url: str, options: Options, on_start: Tell, on_note: Tell) -> Result:
    warning = browser.sandbox_warning(url, options.browser_args)
    async with async_playwright() as playwright:
        chromium = await browser.launch(
            playwright,
            options.browser,
            headed=options.headed,
            software=options.software,
            flags=options.browser_args,
        )
        try:
            await browser.warm_up(chromium)
            return await _Session(playwright, chromium, options, on_note).run(url, on_start, warning)
        except PlaywrightError as error:
            raise Error(f"{url}: {browser.first_line(error.message)}") from error
        finally:
            await chromium.close()


class _Session:
    def __init__(self, playwright: Playwright, chromium: Browser, options: Options, on_note: Tell) -> None:
        self._playwright = playwright
        self._chromium = chromium
        self._options = options
        self._ending: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._capture = Capture(options.output, self._end, on_note)
        self._until_fault = ""
        settings = {"timestamps": options.timestamps, "clockMark": bool(options.chromium_trace), "driverRedacts": True}
        self._script = f"globalThis.tpextRecorderOptions = {json.dumps(settings)};\n{bundle.script()}"

    async def run(self, url: str, on_start: Tell, warning: str | None) -> Result:
        if warning:
            self._capture.note(warning)
        with self._ending_on_signals(), contextlib.closing(self._capture):
            page = await self._new_page()
            trace_path = self._options.chromium_trace
            trace = await browser.start_trace(self._chromium) if trace_path else None
            on_start(redact.text(url))
            ending = await self._visit(page, url)
            await self._drain(ending)
            if self._options.until and ending not in ("until", "finished"):
                self._capture.note(f"--until never came true{self._until_fault}")
            await self._resolve_stacks()
            files = self._capture.written
            if trace and trace_path and self._chromium.is_connected():
                if not await browser.save_trace(trace, trace_path):
                    self._capture.note("Chromium's trace buffer overflowed; record for a shorter time")
                files.append(trace_path)
        if self._capture.failure:
            raise self._capture.failure
        return Result(ending, files, dict(self._capture.counts), self._capture.notes)

    def _end(self, ending: str) -> None:
        if not self._ending.done():
            self._ending.set_result(ending)

    @contextlib.contextmanager
    def _ending_on_signals(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        in_main_thread = threading.current_thread() is threading.main_thread()
        previous = {
            number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(self._end, "interrupted"))
            for number in ((signal.SIGINT, signal.SIGTERM) if in_main_thread else ())
        }
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    async def _new_page(self) -> Target:
        self._chromium.on("disconnected", lambda _: self._end("closed"))
        self._pages = Pages(await self._chromium.new_browser_cdp_session(), self._script, self._capture)
        page = await self._pages.open()
        if not self._options.headed:
            await page.call("Emulation.setDeviceMetricsOverride", _VIEWPORT)
        return page

    async def _visit(self, page: Target, url: str) -> str:
        """Opens the page and waits for the first thing that ends the recording."""
        if self._options.timeout is not None:
            asyncio.get_running_loop().call_later(self._options.timeout, self._end, "timeout")
        watcher = asyncio.create_task(self._open_and_poll(page, url))
        closed = asyncio.create_task(page.closed.wait())
        either: list[asyncio.Future[Any]] = [watcher, closed, self._ending]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if watcher.done() and (error := watcher.exception()) and not self._ending.done():
            raise error
        watcher.cancel()
        closed.cancel()
        self._end("closed")
        return await self._ending

    async def _open_and_poll(self, page: Target, url: str) -> None:
        until = self._options.until
        if until and (faults := await page.evaluate(f"({_SYNTAX_FAULT})({json.dumps(until)})")):
            raise Error(f"--until is not a JavaScript expression: {faults[0]}")
        if fault := (await page.call("Page.navigate", {"url": url})).get("errorText"):
            raise Error(f"{url}: {fault}")
        status = (await page.call("Runtime.evaluate", {"expression": _STATUS})).get("result", {}).get("value", 0)
        if status >= 400:
            raise Error(f"{url}: the server answered {status} {responses.get(status, '')}")
        while not (until and await self._is_true(until)):
            await asyncio.sleep(_POLL_SECONDS)
        self._end("until")

    async def _is_true(self, expression: str) -> bool:
        values = await self._pages.evaluate(f"try {{ !!({expression}\n) }} catch (error) {{ `${{error}}` }}")
        self._until_fault = f": it throws {values[0]}" if values and False not in values else ""
        return True in values

    async def _resolve_stacks(self) -> None:
        client = await self._playwright.request.new_context()

        async def fetch(url: str) -> tuple[bytes, dict[str, str]]:
            try:
                response = await client.get(url, timeout=_DRAIN_SECONDS * 1000, max_redirects=0)
                if not response.ok:
                    raise Error(f"{url}: the server answered {response.status}")
                return await response.body(), response.headers
            except PlaywrightError as error:
                raise Error(f"{url}: {browser.first_line(error.message)}") from error

        origins = set(map(source_maps.origin, self._capture.urls))
        for line in await source_maps.resolve(list(self._capture.stacks), origins, fetch, self._capture.note):
            self._capture.append(line)

    async def _drain(self, ending: str) -> None:
        """Collects the lines and GPU times that are still on their way."""
        if ending in ("crashed", "closed"):
            return
        try:
            async with asyncio.timeout(_DRAIN_SECONDS):
                await self._pages.evaluate("__tpextDriver.flush(), __tpextDriver.finish()")
                await self._note_what_was_missed()
        except TimeoutError:
            self._capture.note("the page or the GPU was still busy; the last calls or GPU times are missing")

    async def _note_what_was_missed(self) -> None:
        if not self._capture.counts["device"] and True not in await self._pages.evaluate("'gpu' in navigator"):
            self._capture.note("the page has no WebGPU, which needs https:// or localhost")


_SYNTAX_FAULT = "text => { try { new Function(`(${text}\\n)`); } catch (error) { return error.message; } }"
