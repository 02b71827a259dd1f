"""Python runs this as it starts, since `tpext run` puts its folder on PYTHONPATH."""

import importlib.util
import os
import sys


def _start() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    # Under a name of its own, as importing tpext would need DuckDB.
    spec = importlib.util.spec_from_file_location("_tpext_inject", os.path.join(os.path.dirname(folder), "__init__.py"))
    assert spec and spec.loader
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    package.start()

    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):  # the one that this has hidden
        importlib.import_module(__name__)
    else:
        sys.modules[__name__] = this


_start()
