"""What sql/sources/mixins/python_frames/ needs to tell the user's code from a library's."""

import sys

from tpext.decode import Frame, frame_of


def standard_modules() -> Frame:
    return frame_of({"name": str}, [(name,) for name in sys.stdlib_module_names])
