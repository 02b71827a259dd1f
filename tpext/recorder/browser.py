"""Finds and starts Chromium, and takes its trace."""

import asyncio
import base64
import os
import shutil
import sys
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, CDPSession, Playwright
from playwright.async_api import Error as PlaywrightError

from tpext.base.errors import Error
from tpext.recorder import redact

_COMMANDS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_FLAGS = (
    "--enable-unsafe-webgpu",  # WebGPU on Linux, and on a software adapter
    "--enable-webgpu-developer-features",  # GPU timestamps that are not rounded
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
)
_SOFTWARE_FLAGS = ("--use-webgpu-adapter=swiftshader",)
# Without these a page loses its device as soon as it draws to a canvas.
_LINUX_SOFTWARE_FLAGS = ("--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader")
# Headless Chromium leaves the GPU alone unless it is told to use Vulkan.
_LINUX_GPU_FLAGS = ("--enable-features=Vulkan", "--use-angle=vulkan", "--disable-vulkan-surface")
_TRACE_CATEGORIES = (
    "gpu",
    "gpu.dawn",
    "disabled-by-default-gpu.dawn",
    "blink.user_timing",
    "blink.console",
    "devtools.timeline",
)


def system_browser() -> str | None:
    """The path of a Chromium on PATH."""
    return next(filter(None, map(shutil.which, _COMMANDS)), None)


async def launch(
    playwright: Playwright, executable: str | None, *, headed: bool, software: bool, flags: Sequence[str]
) -> Browser:
    """Starts `executable`, else a Chromium on PATH, else Playwright's, else an installed Chrome."""
    if executable and not shutil.which(executable):
        raise Error(f"{executable}: no such program")
    path = shutil.which(executable) if executable else system_browser()
    if not path and Path(playwright.chromium.executable_path).exists():
        path = playwright.chromium.executable_path
    try:
        return await playwright.chromium.launch(
            executable_path=path,
            channel=None if path else "chrome",
            headless=not headed,
            args=[*_FLAGS, *_adapter_flags(software, headed), *flags],
            chromium_sandbox=_has_sandbox(flags),
            handle_sigint=False,  # Ctrl-C ends the recording, which needs the browser a little longer
            handle_sigterm=False,
        )
    except PlaywrightError as error:
        raise Error(_why_not_started(path, error.message)) from error


async def warm_up(browser: Browser) -> None:
    """Headless Chromium on a hardware GPU answers its first request for an adapter with null, so this makes it."""
    page = await browser.new_page()
    # WebGPU needs a secure origin. No request leaves the browser.
    await page.route("**", lambda route: route.fulfill(content_type="text/html", body=""))
    await page.goto("http://localhost/")
    for _ in range(5):
        if await page.evaluate("async () => !navigator.gpu || !!(await navigator.gpu.requestAdapter())"):
            break
        await asyncio.sleep(0.3)
    await page.close()


def _adapter_flags(software: bool, headed: bool) -> Sequence[str]:
    if sys.platform != "linux":
        return _SOFTWARE_FLAGS if software else ()
    has_gpu = any(Path("/dev").glob("dri/renderD*")) or Path("/dev/nvidiactl").exists()
    if software or not has_gpu:
        return _SOFTWARE_FLAGS + _LINUX_SOFTWARE_FLAGS
    return () if headed else _LINUX_GPU_FLAGS


def _has_sandbox(flags: Sequence[str]) -> bool:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses root
    return not is_root and "--no-sandbox" not in flags


def sandbox_warning(url: str, flags: Sequence[str]) -> str | None:
    """What to say if the page will run without a sandbox. A remote page does so only if the user asked for that."""
    if _has_sandbox(flags):
        return None
    if "--no-sandbox" not in flags and not _is_local(url):
        raise Error(
            f"{url}: as root Chromium has no sandbox; record a remote page as another user, "
            "or if you trust it add --browser-arg=--no-sandbox"
        )
    return "Chromium has no sandbox as root or under --no-sandbox: the page and all that it loads must be trusted"


def _is_local(url: str) -> bool:
    try:
        host = urlsplit(url.replace("\\", "/")).hostname or ""  # to a browser, a backslash ends the host too
        return host.rpartition(".")[2] == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _why_not_started(path: str | None, message: str) -> str:
    if not path:
        return "found no Chromium: install one, run `playwright install chromium`, or name it with --browser"
    if "sandboxing failed" in message or "No usable sandbox" in message:
        return f"{path} has no usable sandbox here; for a page that you trust, add --browser-arg=--no-sandbox"
    if "XServer" in message or "$DISPLAY" in message:
        return f"{path} found no display; leave out --headed"
    return f"{path} did not start: {first_line(message)}"


def first_line(message: str) -> str:
    """A Playwright message without its call's name and its log."""
    return message.splitlines()[0].split(": ", 1)[-1]


async def start_trace(browser: Browser) -> CDPSession:
    session = await browser.new_browser_cdp_session()
    config = {
        "includedCategories": _TRACE_CATEGORIES,
        "excludedCategories": ["*"],
        "traceBufferSizeInKb": 512 * 1024,
    }
    await session.send(
        "Tracing.start", {"transferMode": "ReturnAsStream", "streamFormat": "proto", "traceConfig": config}
    )
    return session


async def save_trace(session: CDPSession, path: Path) -> bool:
    """Ends the trace and writes it. False if Chromium lost part of it."""
    complete: asyncio.Future[dict[str, Any]] = asyncio.get_running_loop().create_future()
    session.once("Tracing.tracingComplete", lambda event: complete.set_result(event))
    await session.send("Tracing.end")
    result = await complete
    trace = bytearray()
    while True:
        chunk = await session.send("IO.read", {"handle": result["stream"], "size": 4 << 20})
        trace += base64.b64decode(chunk["data"]) if chunk["base64Encoded"] else chunk["data"].encode()
        if chunk["eof"]:
            break
    redact.protobuf(trace)
    path.write_bytes(trace)
    return not result["dataLossOccurred"]
