"""The rows of `args`, which can be ten times as many as those of `slice`.

Each part of the staging table `arg` becomes a frame, and the native core merges those into sets.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from tpext.base.sqltext import identifier
from tpext.build import contract
from tpext.build.decoded import Decoded
from tpext.build.namespace import Namespace
from tpext.build.staging import ID_SPAN, check_columns
from tpext.decode import Frame, core, frame_of

# A frame, and the values that all its rows share.
Piece = tuple[Frame, dict[str, Any]]

_VALUES = {
    "flat_key": str,
    "int_value": int,
    "real_value": float,
    "real_text": str,
    "string_value": str,
    "value_type": str,
}
_SETS_PER_ID = 8  # as in the macro `_arg_set`


def arg_rows(model: Namespace, files: Sequence[Decoded]) -> Frame:
    makers: list[Iterator[Piece]] = []
    for index, file in enumerate(files):
        namespace, first_set = model.others[f"file{index}"], index * ID_SPAN * _SETS_PER_ID
        makers += [_of_part(namespace, part, first_set) for part in namespace.parts("arg")]
        makers.append(_flattened(namespace, file, first_set))
    makers.append(_of_part(model, "_dimension_arg", 0))
    pieces = chain.from_iterable(model.builder.together(list, makers))
    return core.sets(frame_of(_VALUES), [(frame, _row(shared)) for frame, shared in pieces])


def _flattened(namespace: Namespace, file: Decoded, first_set: int) -> Iterator[Piece]:
    position = 0
    for frame in file.args(namespace) if file.args else ():
        columns = [("id", "set_id"), *((name, name) for name, _, _ in frame.describe() if name != "id")]
        yield core.select(frame, columns), {"set_id": first_set, "position": position}
        position += len(frame)


def _row(values: dict[str, Any]) -> Frame:
    return frame_of({name: type(value) for name, value in values.items()}, [tuple(values.values())])


def _of_part(namespace: Namespace, part: str, first_set: int) -> Iterator[Piece]:
    """A column named like "uint size" stands for a row with that type and key, at the next position."""
    if not namespace.applies(part):
        return
    table, given = contract.staging_tables()["arg"], namespace.builder.column_types(namespace.part(part))
    if step := namespace.step(part):
        check_columns(table, step, given)
    spread = [name for name in given if " " in name]
    cell = {c.name: f"{c.name if c.name in given else 'NULL'}::{c.sql_type}" for c in table.columns}
    cell["value_type"] = "_value_type({value_type}, {int_value}, {real_value}, {string_value})".format_map(cell)
    plain = [] if spread else ["value_type", *(given.keys() & {"key", *_VALUES} - {"value_type"})]
    selected = [
        f"_arg_set(owner, {cell['owner_id']}) AS set_id",
        *(f"{cell[name]} AS {name}" for name in ("position", *plain)),
        *map(identifier, spread),
    ]
    frame = namespace.builder.gather("args", namespace.resolve(f"SELECT {', '.join(selected)} FROM {part}"))
    if not spread:
        yield frame, {"set_id": first_set}
    for position, name in enumerate(spread):
        kind, key = name.split()
        value = "string_value" if kind == "string" else "int_value"
        rows = core.select(frame, [("set_id", "set_id"), ("position", "position"), (name, value)])
        yield rows, {"set_id": first_set, "position": position, "key": key, "value_type": kind}
