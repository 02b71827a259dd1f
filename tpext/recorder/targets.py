"""Drives pages, frames and workers through the DevTools protocol.

A new worker runs as soon as any client lets it go, and Playwright does so at once. So the pages live in a browser
context that Playwright does not know and leaves alone, and each worker waits until it has the recorder. Playwright's
sessions cannot have children, hence messages to a child travel wrapped in messages to its parent.
"""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from typing import Any, Protocol

from playwright.async_api import CDPSession
from playwright.async_api import Error as PlaywrightError

Message = dict[str, Any]
Command = tuple[str, Message]
Send = Callable[[str, Message], Awaitable[Message]]

_SINK = "__tpextSink"
_LISTEN: tuple[Command, ...] = (
    ("Runtime.enable", {}),
    ("Runtime.addBinding", {"name": _SINK}),
    ("Target.setAutoAttach", {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": False}),
)
# A worker that is held has no WebGPU yet. It has by its first statement, so we stop it there.
_PAUSE: tuple[Command, ...] = (
    ("Debugger.enable", {}),
    ("Debugger.setInstrumentationBreakpoint", {"instrumentation": "beforeScriptExecution"}),
)
_RESUME: Command = ("Runtime.runIfWaitingForDebugger", {})
_PAGE: tuple[Command, ...] = (("Inspector.enable", {}), ("Emulation.setFocusEmulationEnabled", {"enabled": True}))
_EVENTS = ("Target.attachedToTarget", "Target.detachedFromTarget", "Target.receivedMessageFromTarget")


class Listener(Protocol):
    def lines(self, text: str, sender: object) -> None: ...
    def gone(self, sender: object) -> None: ...
    def console(self, text: str) -> None: ...
    def page_error(self, text: str) -> None: ...
    def crashed(self) -> None: ...


class Target:
    """A page, a frame in another process or a worker, with those that it starts."""

    def __init__(self, send: Send, script: str, listener: Listener) -> None:
        self._send = send
        self._script = script
        self._listener = listener
        self._children: dict[str, Target] = {}
        self._contexts: set[int] = set()
        self._replies: dict[int, asyncio.Future[Message]] = {}
        self._message_ids = itertools.count(1)
        self._tasks: set[asyncio.Task[Any]] = set()
        self.closed = asyncio.Event()

    async def evaluate(self, expression: str) -> list[Any]:
        """The value of `expression` in each frame and worker where it has one."""
        request = {"expression": expression, "awaitPromise": True, "returnByValue": True, "silent": True}
        replies = await asyncio.gather(
            *(
                target.call("Runtime.evaluate", {**request, "contextId": context})
                for target in self._family()
                for context in target._contexts
            )
        )
        return [reply["result"]["value"] for reply in replies if "value" in reply.get("result", {})]

    def _family(self) -> Iterator["Target"]:
        yield self
        for child in self._children.values():
            yield from child._family()

    async def call(self, method: str, params: Message) -> Message:
        """Sends a command. A target may go away at any time; then the reply is empty."""
        try:
            return await self._send(method, params)
        except PlaywrightError:
            return {}

    async def _call_all(self, *commands: Command) -> None:
        # In order, but without waiting: a target that is held may answer only once it runs.
        await asyncio.gather(*(self.call(*command) for command in commands))

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _in_background(self, *commands: Command) -> None:
        self._spawn(self._call_all(*commands))

    def _on_event(self, event: str, params: Message) -> None:
        match event:
            case "Runtime.bindingCalled" if params["name"] == _SINK:
                self._listener.lines(params["payload"], (self, params["executionContextId"]))
            case "Runtime.consoleAPICalled":
                self._listener.console(" ".join(str(arg.get("value", "")) for arg in params["args"]))
            case "Runtime.exceptionThrown":
                details = params["exceptionDetails"]
                thrown = details.get("exception", {})
                self._listener.page_error(str(thrown.get("description") or thrown.get("value") or details["text"]))
            case "Runtime.executionContextCreated":
                if params["context"].get("auxData", {}).get("isDefault", True):
                    self._contexts.add(params["context"]["id"])
            case "Runtime.executionContextDestroyed":
                self._forget({params["executionContextId"]})
            case "Runtime.executionContextsCleared":
                self._forget(self._contexts)
            case "Debugger.paused":
                # A debugger that stayed on would keep WebAssembly from being optimised.
                self._in_background(("Runtime.evaluate", {"expression": self._script}), ("Debugger.disable", {}))
            case "Inspector.targetCrashed":
                self._listener.crashed()
            case "Page.javascriptDialogOpening":
                self._in_background(("Page.handleJavaScriptDialog", {"accept": params["type"] == "beforeunload"}))
            case "Target.attachedToTarget":
                self._spawn(self._adopt(params["sessionId"])._set_up(params["targetInfo"]["type"]))
            case "Target.detachedFromTarget" if params["sessionId"] in self._children:
                self._children.pop(params["sessionId"])._abandon()
            case "Target.receivedMessageFromTarget" if params["sessionId"] in self._children:
                self._children[params["sessionId"]]._on_message(json.loads(params["message"]))

    def _adopt(self, session_id: str) -> "Target":
        async def send(method: str, params: Message) -> Message:
            message_id = next(child._message_ids)
            reply: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
            child._replies[message_id] = reply
            message = json.dumps({"id": message_id, "method": method, "params": params})
            await self._send("Target.sendMessageToTarget", {"sessionId": session_id, "message": message})
            return await reply

        child = self._children[session_id] = Target(send, self._script, self._listener)
        return child

    async def _set_up(self, kind: str) -> None:
        inject: tuple[Command, ...] = _PAUSE
        if kind in ("page", "iframe"):
            script = {"source": self._script, "runImmediately": True}
            inject = (("Page.enable", {}), ("Page.addScriptToEvaluateOnNewDocument", script))
        elif not kind.endswith("worker"):
            inject = ()
        await self._call_all(*_LISTEN, *inject, *(_PAGE if kind == "page" else ()), _RESUME)

    def _on_message(self, message: Message) -> None:
        if "method" in message:
            self._on_event(message["method"], message.get("params", {}))
        elif (reply := self._replies.pop(message["id"], None)) and not reply.done():
            reply.set_result(message.get("result", {}))

    def _forget(self, contexts: set[int]) -> None:
        for context in contexts:
            self._listener.gone((self, context))
        self._contexts = self._contexts - contexts

    def _abandon(self) -> None:
        for target in self._family():
            target.closed.set()
            target._forget(target._contexts)
            for message_id in list(target._replies):
                target._on_message({"id": message_id})


class Pages(Target):
    """The browser, whose children are the recorded page, its pop-ups and its shared workers."""

    def __init__(self, session: CDPSession, script: str, listener: Listener) -> None:
        super().__init__(session.send, script, listener)
        self._context = ""
        self._seen: set[str] = set()
        self._first: asyncio.Future[Target] = asyncio.get_running_loop().create_future()
        for event in _EVENTS:
            session.on(event, self._handler(event))

    async def open(self) -> Target:
        """A blank page, with the recorder ready for what it loads."""
        self._context = (await self._send("Target.createBrowserContext", {}))["browserContextId"]
        kinds = [{"type": "page"}, {"type": "shared_worker"}]
        hold = {"autoAttach": True, "waitForDebuggerOnStart": True, "flatten": True, "filter": kinds}
        await self._send("Target.setAutoAttach", hold)
        await self._send("Target.createTarget", {"url": "about:blank", "browserContextId": self._context})
        return await self._first

    def _handler(self, event: str) -> Callable[[Message], None]:
        return lambda params: self._on_event(event, params)

    def _on_event(self, event: str, params: Message) -> None:
        if event != "Target.attachedToTarget":
            super()._on_event(event, params)
        elif (target := params["targetInfo"])["targetId"] not in self._seen:
            self._seen.add(target["targetId"])
            self._spawn(self._take(target, params["sessionId"]))

    async def _take(self, target: Message, hold: str) -> None:
        """The browser attaches only flat sessions by itself, which we cannot speak to. One holds a new page back
        while another sets it up."""
        if target.get("browserContextId") == self._context:
            reply = await self.call("Target.attachToTarget", {"targetId": target["targetId"], "flatten": False})
            if reply:  # a pop-up may close at once
                page = self._adopt(reply["sessionId"])
                await page._set_up(target["type"])
                if not self._first.done():
                    self._first.set_result(page)
        await self.call("Target.detachFromTarget", {"sessionId": hold})
