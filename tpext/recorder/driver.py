"""Runs a page in Chromium under the recorder, until something ends the recording."""

import asyncio
import contextlib
import json
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.async_api import Browser, Page, async_playwright
from playwright.async_api import Error as PlaywrightError

from tpext.errors import Error
from tpext.recorder import SCRIPT, browser
from tpext.recorder.capture import Capture
from tpext.recorder.serve import reachable
from tpext.recorder.targets import Target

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


def record(page: str, options: Options, on_start: Callable[[str], None] = lambda url: None) -> Result:
    """Records `page`, a URL or a local file or folder."""
    with reachable(page) as url:
        return asyncio.run(_record(url, options, on_start))


async def _record(url: str, options: Options, on_start: Callable[[str], None]) -> Result:
    async with async_playwright() as playwright:
        chromium = await browser.launch(
            playwright,
            options.browser,
            headed=options.headed,
            software=options.software,
            flags=options.browser_args,
        )
        try:
            return await _Session(chromium, options).run(url, on_start)
        except PlaywrightError as error:
            raise Error(f"{url}: {browser.first_line(error.message)}") from error
        finally:
            await chromium.close()


class _Session:
    def __init__(self, chromium: Browser, options: Options) -> None:
        self._chromium = chromium
        self._options = options
        self._ending: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._capture = Capture(options.output, lambda: self._end("finished"))
        self._targets: list[Target] = []
        settings = {"timestamps": options.timestamps, "clockMark": options.chromium_trace is not None}
        self._script = f"globalThis.tpextRecorderOptions = {json.dumps(settings)};\n{SCRIPT.read_text('utf-8')}"

    async def run(self, url: str, on_start: Callable[[str], None]) -> Result:
        with self._ending_on_signals(), contextlib.closing(self._capture):
            page = await self._new_page()
            trace_path = self._options.chromium_trace
            trace = await browser.start_trace(self._chromium) if trace_path else None
            on_start(url)
            ending = await self._visit(page, url)
            await self._drain(ending)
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

    async def _new_page(self) -> Page:
        context = await self._chromium.new_context(no_viewport=self._options.headed)
        await context.add_init_script(self._script)
        page = await context.new_page()
        page.on("close", lambda _: self._end("closed"))
        await self._watch(page)
        context.on("page", self._watch)  # pop-ups keep their lines until we get to them
        return page

    async def _watch(self, page: Page) -> None:
        page.on("crash", lambda _: self._end("crashed"))
        with contextlib.suppress(PlaywrightError):  # a pop-up may close at once
            session = await page.context.new_cdp_session(page)
            self._targets.append(await Target.of_page(session, self._script, self._capture))

    async def _visit(self, page: Page, url: str) -> str:
        """Opens the page and waits for the first thing that ends the recording."""
        if self._options.timeout is not None:
            asyncio.get_running_loop().call_later(self._options.timeout, self._end, "timeout")
        watcher = asyncio.create_task(self._open_and_poll(page, url))
        either: list[asyncio.Future[Any]] = [watcher, self._ending]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if watcher.done() and (error := watcher.exception()) and not self._ending.done():
            raise error
        watcher.cancel()
        return await self._ending

    async def _open_and_poll(self, page: Page, url: str) -> None:
        until = self._options.until
        if until and (fault := await page.evaluate(_SYNTAX_FAULT, until)):
            raise Error(f"--until is not a JavaScript expression: {fault}")
        response = await page.goto(url, wait_until="commit", timeout=0)
        if response and response.status >= 400:
            raise Error(f"{url}: the server answered {response.status} {response.status_text}")
        while not (until and True in await self._evaluate(f"!!({until}\n)")):
            await asyncio.sleep(_POLL_SECONDS)
        self._end("until")

    async def _evaluate(self, expression: str) -> list[object]:
        values = await asyncio.gather(*(target.evaluate(expression) for target in self._targets))
        return [value for of_target in values for value in of_target]

    async def _drain(self, ending: str) -> None:
        """Collects the lines and GPU times that are still on their way."""
        if ending in ("crashed", "closed"):
            return
        try:
            async with asyncio.timeout(_DRAIN_SECONDS):
                await self._evaluate("__tpextDriver.flush(), __tpextDriver.finish()")
                await self._note_what_was_missed()
        except TimeoutError:
            self._capture.note("the page or the GPU was still busy; the last calls or GPU times are missing")

    async def _note_what_was_missed(self) -> None:
        if not self._capture.counts["device"] and True not in await self._evaluate("'gpu' in navigator"):
            self._capture.note("the page has no WebGPU, which needs https:// or localhost")
        session = await self._chromium.new_browser_cdp_session()
        targets = (await session.send("Target.getTargets"))["targetInfos"]
        if any(target["type"] == "shared_worker" for target in targets):
            self._capture.note("the page has a shared worker, which is not recorded")


_SYNTAX_FAULT = "text => { try { new Function(`(${text}\\n)`); } catch (error) { return error.message; } }"
