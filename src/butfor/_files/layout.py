"""Where the table lies among a file's cells: below any title, without empty rows and columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from statistics import multimode
from typing import Any

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice

_MOST_COLUMNS = 10_000  # A wider line is seldom a header, and is slow to read.
_SAMPLE_ROWS = 200  # Enough that the table's rows outnumber those of a title.
_MOST_ROWS_ABOVE_HEADER = 20  # Further down, a full row is more likely data than a header.
_NARROW = 3  # Up to this many columns, a title with a comma in it is as full as a header.
_TOTAL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_UNIT = re.compile(r"[-–$€£¥%]?|\(\D+\)|\[\D+\]")

RawRow = tuple[int, list[Any]]
"""A line number and its cells: text, or the numbers and booleans that a spreadsheet holds."""


@dataclass(frozen=True)
class RawTable:
    """A header and rows of cells, before the columns have types."""

    header: list[str]
    rows: list[RawRow]
    delimiter: str | None


def has_one_heading(rows: list[RawRow]) -> bool:
    top = list(islice((row for row in rows if _filled(row[1])), _SAMPLE_ROWS))
    return bool(top) and len(top[_header_position(top)][1]) == 1


def find_table(
    rows: list[RawRow], path: StrPath, notice: Notice, delimiter: str | None = None
) -> RawTable:
    rows = [row for row in rows if _filled(row[1])]
    if not rows:
        raise InputError(f"'{path}' is empty.")
    start = _header_position(rows)
    (header_line, headings), rows = rows[start], rows[start + 1 :]
    header = [" ".join(str(cell).split()) for cell in headings]
    if len(header) > _MOST_COLUMNS + 1 and any(header[_MOST_COLUMNS:]):
        raise InputError(f"'{path}' is over the limit of {_MOST_COLUMNS:,} columns.")
    if start:
        notice(f"'{path}': skipped the {start} line(s) of text above the header.")
    one_short = header[-1] and all(len(cells) == len(header) + 1 for _, cells in rows)
    if len(header) > 1 and one_short and any(cells[-1] != "" for _, cells in rows):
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
    body = [row for row in body if row[1] != names or len(names) == 1]  # Each page's header.
    if rows and len(names) <= _NARROW and rows[0][0] > header_line + 1:
        notice(f"'{path}': line {header_line} is read as the header. If it is a title, remove it.")
    if _ends_in_totals(body):
        notice(f"'{path}': line {body[-1][0]} is read as a row. If it holds totals, remove it.")
    return RawTable(names, body, delimiter)


def _ends_in_totals(rows: list[RawRow]) -> bool:
    """Whether the last row is called "Total", and that is no category of the rows above."""
    return bool(rows) and any(
        _TOTAL.fullmatch(str(cell)) and all(cells[column] != cell for _, cells in rows[:-1])
        for column, cell in enumerate(rows[-1][1])
    )


def _holds_units(cells: list[Any]) -> bool:
    return all(isinstance(cell, str) and _UNIT.fullmatch(cell) for cell in cells)


def _filled(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _header_position(rows: list[RawRow]) -> int:
    """The first row that is about as full and as wide as the rows of the table."""
    sample = [cells for _, cells in rows[:_SAMPLE_ROWS]]
    filled, width = _commonest(map(_filled, sample)), _commonest(map(len, sample))
    top = sample[:-1][:_MOST_ROWS_ABOVE_HEADER]  # A header has a row below it.
    wide = [position for position, cells in enumerate(top) if len(cells) >= min(width, 2)]
    has_index = bool(wide) and top[wide[0]][0] == ""
    # An index column has no heading. Of two columns, one filled cell is otherwise a title.
    least = filled - 1 if filled > 2 or has_index else filled
    return next((position for position in wide if _filled(top[position]) >= least), 0)


def _commonest(counts: Iterable[int]) -> int:
    return max(multimode(counts))
