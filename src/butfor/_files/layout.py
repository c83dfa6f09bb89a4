"""From a CSV file or a spreadsheet to a header and rows of cells."""

import csv
import datetime as dt
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any

from butfor._core.errors import InputError, check_choice, first_line
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice

MOST_COLUMNS = 10_000
_DELIMITERS = ",;\t|"
_UNIT = re.compile(r"[-–$€£¥%]?|\(\D+\)|\[\D+\]")
_SAMPLE_ROWS = 200
_MOST_ROWS_ABOVE_HEADER = 20

Row = tuple[int, list[Any]]
"""A line number and its cells: text, or the numbers and booleans that a spreadsheet holds."""


@dataclass
class Grid:
    header: list[str]
    rows: list[Row]
    delimiter: str | None = None


def csv_grid(text: str, path: StrPath, notice: Notice) -> Grid:
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own way to name the delimiter.
        delimiter, text = hint[1], text[hint.end() - 1 :]
    else:
        delimiter = _delimiter(text)
    csv.field_size_limit(max(csv.field_size_limit(), 2**28))
    reader = _reader(text, delimiter)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} of '{path}' is not valid CSV: {error}.") from error
    grid = _grid(rows, path, notice)
    grid.delimiter = delimiter
    return grid


def _reader(text: str, delimiter: str) -> Any:
    # Strict, or a quote that is never closed would swallow the rest of the file. Spaces after a
    # closing quote are dropped first, since strictness refuses those too.
    if '" ' in text:
        end = re.escape(delimiter)
        text = re.sub(rf'((?:^|{end}) *"(?:[^"]|"")*+") *', r"\1", text, flags=re.MULTILINE)
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)


def _delimiter(text: str) -> str:
    """The delimiter that gives rows of one width; CleverCSV decides between several that do."""
    fits = {delimiter: _evenness(text[: 2**20], delimiter) for delimiter in _DELIMITERS}
    best = [delimiter for delimiter, fit in fits.items() if fit == max(fits.values())]
    if len(best) == 1 or not fits[best[0]]:
        return best[0]
    from clevercsv import Detector

    dialect = Detector().detect(text[: 2**15], delimiters=best)
    return str(dialect.delimiter) if dialect and dialect.delimiter in best else best[0]


def _evenness(text: str, delimiter: str) -> float:
    """The share of rows that have the commonest width, or 0 if that is a single column."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        widths = Counter(len(cells) for cells in islice(filter(None, reader), _SAMPLE_ROWS))
    except csv.Error:
        return 0
    count = max((count for width, count in widths.items() if width > 1), default=0)
    return count / widths.total() if count > 1 or count == widths.total() > 0 else 0


def sheet_grid(data: bytes, path: StrPath, sheet: str | None, notice: Notice) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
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
    return _grid([(n, [_cell(c) for c in row]) for n, row in enumerate(cells, 1)], path, notice)


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)  # A spreadsheet has no whole-number type.
    if isinstance(value, str | dt.date | dt.time | dt.timedelta):
        return str(value).strip()
    return value


def _grid(rows: list[Row], path: StrPath, notice: Notice) -> Grid:
    """Find the header below any title, and drop empty rows and columns."""
    rows = [row for row in rows if _filled(row[1])]
    if not rows:
        raise InputError(f"'{path}' is empty.")
    start = _header_position(rows)
    header, rows = [" ".join(str(cell).split()) for cell in rows[start][1]], rows[start + 1 :]
    if len(header) > MOST_COLUMNS + 1 and any(header[MOST_COLUMNS:]):
        raise InputError(f"'{path}' is over the limit of {MOST_COLUMNS:,} columns.")
    if start:
        notice(f"'{path}': skipped the {start} line(s) of text above the header.")
    one_short = header[-1] and all(len(cells) == len(header) + 1 for _, cells in rows)
    if one_short and any(cells[-1] != "" for _, cells in rows):
        header = ["", *header]  # R writes row names without a heading.
    width = max(index for index, name in enumerate(header) if name) + 1
    for line, cells in rows:
        if len(cells) < width or _filled(cells[width:]):
            raise InputError(
                f"Line {line} of '{path}' has {len(cells)} cell(s), and its header has {width}. "
                "Remove notes and totals, and put quotes around cells that hold the delimiter."
            )
    used = [i for i in range(width) if header[i] or any(cells[i] != "" for _, cells in rows)]
    names = [header[i] for i in used]
    body = [(line, [cells[i] for i in used]) for line, cells in rows]
    if body and len(names) > 1 and _holds_units(body[0][1]):
        notice(f"'{path}': skipped line {body.pop(0)[0]}, which holds units.")
    return Grid(names, [row for row in body if row[1] != names or len(names) == 1])


def _holds_units(cells: list[Any]) -> bool:
    return all(isinstance(cell, str) and _UNIT.fullmatch(cell) for cell in cells)


def _filled(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _header_position(rows: list[Row]) -> int:
    """The first row that is about as full as the rows of the table."""
    counts = [_filled(cells) for _, cells in rows[:_SAMPLE_ROWS]]
    usual = max(Counter(counts).items(), key=lambda item: (item[1], item[0]))[0]
    least = usual if usual <= 2 else usual - 1  # An index column has no heading.
    if usual == 2 and rows[0][1][0] == "":
        least = 1
    return next((i for i, n in enumerate(counts[:_MOST_ROWS_ABOVE_HEADER]) if n >= least), 0)
