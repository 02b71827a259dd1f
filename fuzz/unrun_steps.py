"""A pytest plugin that lists the SQL steps which no test ran: `pytest -p fuzz.unrun_steps`.

DuckDB checks a step only when it runs, so a variant for a rare kind of trace can hide any mistake.
"""

from typing import Any

from tpext.base.resources import SQL
from tpext.build.namespace import Namespace
from tpext.build.steps import Step, read_steps

_ran: set[Step] = set()


def _recording(method: Any) -> Any:
    def record(namespace: Namespace, step: Step) -> Any:
        result = method(namespace, step)
        _ran.add(step)
        return result

    return record


def pytest_configure() -> None:
    from tpext.build.model import Model

    for owner, name in ((Namespace, "build"), (Namespace, "_run_native"), (Model, "build")):
        setattr(owner, name, _recording(getattr(owner, name)))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    folders = [
        SQL / "model",
        *(SQL / name for name in ("blocks", "graph", "upgrade")),
        *SQL.glob("merge/**/"),
        *SQL.glob("sources/**/"),
    ]
    steps = [
        (folder, step)
        for folder in sorted(str(path.relative_to(SQL)) for path in folders if any(path.glob("*.sql")))
        for step in read_steps(folder)
        if step.kind != "MACRO"
    ]
    unrun = [(folder, step) for folder, step in steps if step not in _ran]
    terminalreporter.section(f"{len(unrun)} of {len(steps)} steps never ran")
    for folder, step in unrun:
        terminalreporter.line(f"{folder}: {step.name}" + (f" when {', '.join(step.when)}" * bool(step.when)))
