"""Workbooks: xlsx, xls and ods."""

import io
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook

from butfor._core.errors import InputError, check_choice
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice
from butfor._files.limits import MEMORY, SHEET_CELLS
from butfor._files.opening import File, check_archive
from butfor._files.tables import strings
from butfor._files.tables.formats import trial
from butfor._files.tables.header import MOST_ROWS_ABOVE_HEADER, SAMPLE_ROWS, Naming, find_header
from butfor._files.tables.headings import folded
from butfor._files.tables.layout import RawTable, block_of

_EXACT_FLOATS = 2**53  # Past this, a float's last digits are not those that were typed.
_WAY_OUT = "Delete any stray cell far from the table, or save the sheet as CSV."

# calamine reads these cells as empty, and does not say which they are.
_ERROR_CELL = re.compile(rb'<c (?=[^>]*\bt="e")[^>]*\br="(\w+)"')
_UNCALCULATED_CELL = re.compile(rb'<c r="(\w+)"[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_workbook(file: File, sheet: str | None, naming: Naming, notice: Notice) -> RawTable | None:
    """One sheet's table, or None if calamine knows no such format."""
    data, path = file.read(), file.path
    check_archive(data, path, _WAY_OUT)
    if not _opens(data, file, sheet):
        return None
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _chosen_sheet(book, path, sheet, naming, notice)
        rows = []
        for line, row in enumerate(chosen.iter_rows() if chosen.height else (), 1):
            if row.count("") < len(row):
                rows.append((line, row))
                SHEET_CELLS.check(len(rows) * len(row), file.size, path, _WAY_OUT)
    except CalamineError as error:
        raise InputError(
            f"Cannot read the spreadsheet '{path}': {error}. Save it as CSV."
        ) from error
    texts = [(line, cells) for line, row in rows if any(cells := list(map(_text, row)))]
    header = find_header(texts[:SAMPLE_ROWS], path, naming, notice)
    width, by_line = len(header.names), dict(rows)
    block = block_of([row for row in texts if row[0] >= header.first_line], width, path)
    below = [by_line[line] for line in block.lines.tolist()]
    stored = [np.array([type(row[n]) in (int, float) for row in below], bool) for n in range(width)]
    block = replace(block, stored=stored)
    if not _told_of_lost_cells(data, book.sheet_names.index(chosen.name), path, notice) and any(
        strings.empty(column).any() for column in block.columns
    ):
        notice(f"'{path}' has missing values. Any error such as #DIV/0! is read as one too.")
    return RawTable(header.names, lambda: [block])


def _opens(data: bytes, file: File, sheet: str | None) -> bool:
    """Try the workbook in a process with little memory.

    calamine lays a sheet out as a full rectangle with a copy of each cell's text, and ends the
    process if that does not fit. Two cells can ask for 500 GB, in any of the formats.
    """
    allowed = MEMORY.of(file.size)
    command = [sys.executable, "-P", str(Path(trial.__file__)), str(allowed), sheet or ""]
    ended = subprocess.run(command, input=data, capture_output=True, check=False)
    if (status := ended.returncode) == trial.DAMAGED:
        cause = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"Cannot read the spreadsheet '{file.path}': {cause}. Save it as CSV.")
    if status not in (0, trial.NO_WORKBOOK):
        raise MEMORY.refusal(file.path, _WAY_OUT)
    return status == 0


def _chosen_sheet(
    book: CalamineWorkbook, path: StrPath, sheet: str | None, naming: Naming, notice: Notice
) -> Any:
    names = book.sheet_names
    if sheet is not None and len(names) > 1:
        check_choice(f"sheet of '{path}',", sheet, names)
        return book.get_sheet_by_name(sheet)
    if len(names) > 1:
        names = [name for name in names if book.get_sheet_by_name(name).height] or names[:1]
    if len(names) > 1:
        expected = set(map(folded, naming.expected))
        likely = [name for name in names if expected & _top_cells(book.get_sheet_by_name(name))]
        if len(likely) == 1:
            notice(f"'{path}': of its sheets, {likely[0]!r} is read. For another: --sheet.")
            names = likely
    if len(names) != 1:
        raise InputError(f"'{path}' has the sheets {names}. Choose one with --sheet.")
    return book.get_sheet_by_name(names[0])


def _top_cells(sheet: Any) -> set[str]:
    return {folded(cell) for row in sheet.to_python(nrows=MOST_ROWS_ABOVE_HEADER) for cell in row}


def _told_of_lost_cells(data: bytes, position: int, path: StrPath, notice: Notice) -> bool:
    """Name the cells that only look empty. False for formats other than xlsx, which hide them."""
    try:  # Writers number a workbook's sheets in their order.
        content = zipfile.ZipFile(io.BytesIO(data)).read(f"xl/worksheets/sheet{position + 1}.xml")
    except (KeyError, zipfile.BadZipFile):
        return False
    for pattern, what in (
        (_ERROR_CELL, "an error such as #DIV/0!"),
        (_UNCALCULATED_CELL, "a formula that was never calculated"),
    ):
        if cells := pattern.findall(content):
            first = cells[0].decode()
            notice(
                f"'{path}': {len(cells):,} cell(s) with {what} are read as missing, first {first}."
            )
    return True


def _text(value: Any) -> str:
    if type(value) is float and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return str(int(value))  # A spreadsheet has no whole-number type.
    return str(value).strip()
