"""tpext open"""

import argparse
import re
import threading
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import quote, urlencode, urlsplit

from tpext.base import scratch
from tpext.base.errors import Error
from tpext.base.files import cause_of
from tpext.cli.commands.export import one_timeline
from tpext.cli.terminal import flags, say

if TYPE_CHECKING:
    from tpext.session import Session

_UI = "https://ui.perfetto.dev"
_PORT = 9001  # the UI's content security policy lets it fetch from no other port of loopback


def _address(text: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?(/[^\s#]*)?", text, re.ASCII | re.IGNORECASE):
        raise argparse.ArgumentTypeError(f"expected an address like http://localhost:10000, not {text!r}")
    return text


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected a number up to 65535, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_traces(parser)
    parser.add_argument("--ui", type=_address, default=_UI, metavar="URL", help=f"the Perfetto UI; default: {_UI}")
    parser.add_argument(
        "--port", type=_port, default=_PORT, help=f"where to serve the file; default: {_PORT}; 0 takes a free one"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the address to open")
    parser.add_argument(
        "--no-args", action="store_true", help="leave out the source's own arguments: smaller and faster"
    )
    flags.add_window_arguments(parser, "cutting a window out")


def run(args: argparse.Namespace) -> int:
    import webbrowser

    from tpext.output.export.serve import FileServer

    ui = urlsplit(args.ui)
    origin = f"{ui.scheme}://{ui.netloc.lower()}".removesuffix(":443" if ui.scheme == "https" else ":80")
    with scratch.folder() as folder:
        # The UI shows this name. It decodes its address more than once, so the name holds nothing that needs escaping.
        stem = re.sub(r"[^\w-]", "_", Path(args.traces[0]).name.partition(".")[0], flags=re.ASCII)
        file = Path(folder, f"{stem[:100] or 'trace'}.pftrace")
        try:
            server = FileServer(file, args.port, origin)
        except OSError as error:
            raise Error(
                f"cannot serve on port {args.port}: {cause_of(error)}; "
                "another `tpext open`, or trace_processor --httpd, may hold it"
            ) from error
        with server:
            with one_timeline(args) as session, file.open("wb") as out:
                view, words = _export(session, out, args)
            for kind, message in words:
                say(kind, message)
            address = f"{args.ui}#!/?{urlencode({'url': server.url, **view}, quote_via=quote)}"
            print(address, flush=True)
            say("serving", "until the UI at that address has fetched the trace; Ctrl-C stops")
            if not args.no_browser:  # with some browsers, the call returns only when they close
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            server.serve_until_fetched()
    return 0


def _export(
    session: "Session", out: IO[bytes], args: argparse.Namespace
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    """Writes the form that every UI shows. Returns where the UI should look, and what to tell the user."""
    from tpext.output.export import write_trace
    from tpext.output.export.findings import view_of, write_findings

    window = flags.window_of(args)
    shift_ns = write_trace(session, out, window, flows=True, with_args=not args.no_args)
    one = session.only(session.timelines[0], "export")
    findings = one.records("diagnose", **window)
    placed = [finding for finding in findings if None not in (finding["ts"], finding["end_ts"])]
    write_findings(out, placed, shift_ns)
    # Findings that rank above the one shown are told too, as they may void it.
    told = findings[: findings.index(placed[0]) + 1] if placed else findings[:1]
    words = [("showing" if row in placed else "found", f"{row['finding']}: {row['summary']}") for row in told]
    if not placed:
        return {}, words
    [reach] = one.records("reach", **window)
    return view_of(placed[0], reach["first_ts"], reach["last_ts"], shift_ns), words
