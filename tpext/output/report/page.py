"""Puts the data, the scripts and the chart library into one page."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

from tpext.base.errors import Error
from tpext.base.version import __version__

_WEB = Path(__file__).parent / "web"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.M)


def render(report: Mapping[str, Any]) -> bytes:
    """Nothing from a trace enters the markup: all data travels as base64."""
    data = json.dumps(report, separators=(",", ":"), default=float)
    charts, script = chart_library(), _bundle("main.js", set())
    page = Template((_WEB / "page.html").read_text("utf-8")).substitute(
        version=__version__,
        allowed=f"'{_digest(charts)}' '{_digest(script)}'",
        style=(_WEB / "report.css").read_text("utf-8"),
        data=_pack(data),
        charts=_pack(charts),
        script=script,
    )
    return page.encode()


@cache
def chart_library() -> str:
    """plotly.js as its makers ship it. Their Python package is not imported."""
    package = find_spec("plotly")
    path = Path(package.origin).parent / "package_data" / "plotly.min.js" if package and package.origin else None
    if not path or not path.is_file():
        raise Error('a report needs the package plotly; in a clone of tpext, run pip install ".[report]"')
    return path.read_text("utf-8")


def _bundle(module: str, seen: set[str]) -> str:
    """A module after those that it imports, as one script. Their top-level names must differ."""
    if module in seen:
        return ""
    seen.add(module)
    source = (_WEB / module).read_text("utf-8")
    return "".join(_bundle(name, seen) for name in _IMPORT.findall(source)) + _IMPORT.sub("", source)


def _pack(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _digest(script: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
