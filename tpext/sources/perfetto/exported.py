"""Recognises a trace that `tpext export` wrote. schemas/formats/export.md describes what such a file adds."""

from tpext.base.errors import InputError
from tpext.build.decoded import Decoded
from tpext.decode import Frame, rows_of
from tpext.decode.frame import LARGEST_TIME

VERSION = 1
VERSION_KEY, SHIFT_KEY = "tpext.export_version", "tpext.export_shift_ns"


def adapt(decoded: Decoded, attributes: Frame) -> bool:
    """Has an export read by its own rules, and says whether it is one."""
    values = rows_of(attributes, "key", "long_value")
    versions = [value for key, value in values if key == VERSION_KEY]
    if not versions:
        return False
    if len(versions) > 1:
        raise InputError(decoded.name, "holds several exports, whose ids clash; load them apart, with --merge")
    if versions[0] != VERSION:
        raise InputError(
            decoded.name, f"is an export of version {versions[0]}, and this tpext reads {VERSION}; upgrade tpext"
        )
    if abs(shift := dict(values).get(SHIFT_KEY) or 0) > LARGEST_TIME:
        raise InputError(decoded.name, f"is a damaged export: its {SHIFT_KEY} is out of range")
    decoded.folders = ("export", *decoded.folders)
    decoded.shift_ns, decoded.is_early = -shift, "tpext.bounds" not in dict(values)
    del decoded.tables["capability"]
    return True
