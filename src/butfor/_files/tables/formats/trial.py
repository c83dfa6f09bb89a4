"""A script that loads the workbook on its standard input, within so many bytes of memory.

Its arguments are that number and the sheet's name, if one is chosen. It imports nothing of
butfor's, so that it starts in a few hundredths of a second.
"""

import io
import sys
from contextlib import suppress

from python_calamine import CalamineError, CalamineWorkbook

DAMAGED, NO_WORKBOOK, TOO_LARGE = 1, 3, 4
"""Exit statuses. Python gives the first for any error, and Rust aborts when memory runs out."""

_CELL_BYTES = 32  # In calamine's rectangle.


def _main(allowed: int, sheet: str) -> int:
    data = sys.stdin.buffer.read()
    if sys.platform == "linux":  # Other systems have no such limit, or do not keep to it.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(resource.RLIMIT_DATA, (allowed, allowed))
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:
        return NO_WORKBOOK
    for name in [sheet] if sheet in book.sheet_names else book.sheet_names:
        with suppress(CalamineError):  # The reader proper words it.
            cells = book.get_sheet_by_name(name)
            if cells.height * cells.width * _CELL_BYTES > allowed:
                return TOO_LARGE
            del cells
    return 0


if __name__ == "__main__":
    try:
        sys.exit(_main(int(sys.argv[1]), sys.argv[2]))
    except MemoryError:
        sys.exit(TOO_LARGE)
