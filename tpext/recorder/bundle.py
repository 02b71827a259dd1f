"""Joins the modules of js/ into one script, which loads alike by `import`, a script tag, `importScripts` and injection.

Their code shares one scope there, so imports and exports can simply be left out.
"""

import re
from graphlib import TopologicalSorter
from pathlib import Path

MODULES = Path(__file__).with_name("js")

_IMPORT = re.compile(r'^import (?:\{[\w\s,]*\} from )?"\./(\w+\.mjs)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def script() -> str:
    texts = {path.name: path.read_text("utf-8") for path in sorted(MODULES.glob("*.mjs"))}
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in texts.items()}).static_order()
    code = "\n".join(_EXPORT.sub("", _IMPORT.sub("", texts[name])) for name in order)
    return f"// tpext's WebGPU recorder.\n(() => {{\nif (globalThis.tpextRecorder) return;\n\n{code}}})();\n"
