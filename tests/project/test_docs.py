"""The docs are current, their links lead somewhere, and their commands run."""

import re
import runpy
import shlex

import pytest
from helpers import FIXTURES, ROOT

from tpext.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INTERACTIVE = ("repl", "record", "open")


def blocks():
    """Each shell block that works on the fixtures, as commands with the output that the page shows for them."""
    for page in PAGES:
        for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
            pattern = r"^\$ (tpext .*)\n((?:(?!\$ ).*\n)*)" if kind == "console" else r"^(tpext .*)()"
            commands = re.findall(pattern, block.replace("\\\n", ""), re.M)
            commands = [(line, shown) for line, shown in commands if line.split()[1] not in INTERACTIVE]
            if commands and "fixtures/" in commands[0][0]:
                yield pytest.param(commands, id=f"{page.name}: {commands[0][0][:50]}")


@pytest.mark.parametrize("commands", list(blocks()))
def test_commands_run_and_print_what_the_page_shows(commands, tmp_path, monkeypatch, capsys):
    (tmp_path / "fixtures").symlink_to(FIXTURES)
    monkeypatch.chdir(tmp_path)
    for line, shown in commands:
        status = main(shlex.split(line, comments=True)[1:])
        printed = capsys.readouterr()
        assert status in ((0, 3) if "--fail-on" in line else (0,)), printed.err
        words = " ".join((printed.err + printed.out).split())
        for shown_line in shown.splitlines():
            assert " ".join(shown_line.removesuffix("...").split()) in words


@pytest.mark.parametrize(("command", "is_whole"), [("query diagnose", True), ("diff", False)])
def test_the_readme_shows_the_plan_whole_and_the_proof_from_its_start(command, is_whole, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("COLUMNS", "100")
    [(line, shown)] = re.findall(rf"^\$ tpext ({command} .*)\n((?s:.*?))^```", PAGES[0].read_text("utf-8"), re.M)
    assert main(shlex.split(line)) == 0
    printed = capsys.readouterr().out
    assert shown == (printed if is_whole else printed[: printed.index("\nmetric")])


def test_generated_pages_are_current():
    for path, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run `python docs/generate.py`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text("utf-8")
