"""Workbooks: xlsx, xls and ods."""

import datetime as dt
import io
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from butfor._core.errors import InputError, check_choice, first_line
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice
from butfor._files.layout import RawTable, find_table

_EXACT_FLOATS = 2**53  # Past this, a float's last digits are not those that were typed.


def open_workbook(data: bytes) -> CalamineWorkbook | None:
    """The workbook, or None if calamine knows no such format."""
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:
        return None


def read_sheet(
    book: CalamineWorkbook, path: StrPath, sheet: str | None, notice: Notice
) -> RawTable:
    try:
        names = book.sheet_names
        if sheet is None:
            names = [name for name in names if book.get_sheet_by_name(name).height] or names
            if len(names) > 1:
                raise InputError(f"'{path}' has the sheets {names}. Choose one with --sheet.")
        elif len(names) > 1:
            check_choice(f"sheet of '{path}',", sheet, names)
            names = [sheet]
        cells = book.get_sheet_by_name(names[0]).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"Cannot read the spreadsheet '{path}': {first_line(error)}") from error
    return find_table(
        [(n, [_cell(c) for c in row]) for n, row in enumerate(cells, 1)], path, notice
    )


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return int(value)  # A spreadsheet has no whole-number type.
    if isinstance(value, str | dt.date | dt.time | dt.timedelta):
        return str(value).strip()
    return value
