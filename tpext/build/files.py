"""Sets up the namespaces between decoded files and the model."""

from collections.abc import Sequence

from tpext.base.options import Options
from tpext.build import merge
from tpext.build.builder import Builder
from tpext.build.decoded import Decoded
from tpext.build.namespace import Frames, Namespace
from tpext.build.staging import Contributor, Staging
from tpext.build.steps import read_steps
from tpext.decode import frame_of


def open_staging(builder: Builder, files: Sequence[Decoded], options: Options) -> dict[str, Namespace]:
    """A namespace for each file, `file0` and on, and `staged` over them all.

    For several files there is also `files`, their plain union. The rules in sql/merge/ add to that, which
    gives `linked`, and those in sql/merge/revise/ replace tables of it.
    """
    own = [_file_namespace(builder, f"file{index}", file) for index, file in enumerate(files)]
    is_merged = len(files) > 1
    places = merge.place(files, own, options, _linked_anchors(builder, own) if is_merged else ())
    shifts = [place + file.shift_ns for place, file in zip(places, files, strict=True)]
    namespaces = {namespace.name: namespace for namespace in own}
    if is_merged:
        contributors, revisions = _link(builder, namespaces, own, shifts), read_steps("merge/revise")
    else:
        contributors, revisions = [Contributor(own[0], 0, shifts[0])], ()
    namespaces["staged"] = Staging(builder, "staged", namespaces, contributors, revisions)
    return namespaces


def _linked_anchors(builder: Builder, own: Sequence[Namespace]) -> list[tuple[int, str, int]]:
    """Links do not depend on where files lie, so they can tell where to put one that has no anchor."""
    rules = _link(builder, {}, own, [0] * len(own))[-1].namespace
    return rules.rows("SELECT file, key, ts FROM linked_anchor") if rules.has("linked_anchor") else []


def _link(
    builder: Builder, namespaces: dict[str, Namespace], own: Sequence[Namespace], shifts: Sequence[int]
) -> list[Contributor]:
    """Adds the namespaces of a merge. Gives the files, then the rules that link them."""
    files = [Contributor(namespace, index, shifts[index]) for index, namespace in enumerate(own)]
    rules = Namespace(builder, "merged", namespaces, read_steps("merge") + read_steps("sources/mixins/dispatch_links"))
    contributors = [*files, Contributor(rules, None)]
    namespaces["merged"] = rules
    namespaces["files"] = Staging(builder, "files", namespaces, files)
    namespaces["linked"] = Staging(builder, "linked", namespaces, contributors)
    return contributors


def _file_namespace(builder: Builder, name: str, file: Decoded) -> Namespace:
    facts = [
        ("tpext_file", file.name.encode(errors="replace").decode()),
        ("tpext_source", file.source),
    ]
    frames: Frames = {
        **file.tables,
        "metadata__file": frame_of({"name": str, "str_value": str}, facts),
        "stats__decoded": lambda _: frame_of({"name": str, "value": int}, file.counts.items()),
    }
    steps = [step for folder in file.folders for step in read_steps(f"sources/{folder}")]
    return Namespace(builder, name, {}, steps, frames)
