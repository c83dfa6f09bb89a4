"""Which of a file's first rows names its columns: below any title, or none at all."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import multimode

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice
from butfor._files.limits import MOST_COLUMNS, check_width
from butfor._files.tables.headings import folded
from butfor._files.tables.numerals import MISSING, UNIT, is_number

SAMPLE_ROWS = 200  # Enough that the table's rows outnumber those of a title.
MOST_ROWS_ABOVE_HEADER = 20  # Further down, a full row is more likely data than a header.
_NARROW = 3  # Up to this many columns, a title with a comma in it is as full as a header.
_UNIT = re.compile(rf"[-–]?|{UNIT}|\(\D+\)|\[\D+\]")
_NO_HEADING = re.compile(
    r"(true|false|yes|no|unknown|missing|error|refused|other|tb[ad])$|n\.a\.|[\W\d]"
)
_YEAR = re.compile(r"(19|20)\d\d")
_NO_HEADER = "If the file has no header: --no-header."

RawRow = tuple[int, list[str]]
"""A line number and its cells."""


@dataclass(frozen=True)
class Naming:
    """What the user has said about a file's columns."""

    no_header: bool = False
    headings: Sequence[str] = ()
    """The names for a file without a header."""
    optional: str | None = None
    """One of `headings` that the file may lack, as rows to explain lack the outcome."""
    expected: Collection[object] = ()
    """Names that the header is likely to hold."""


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_line: int
    """Of the rows below."""


def find_header(top: list[RawRow], path: StrPath, naming: Naming, notice: Notice) -> Header:
    """`top` is the first rows that are not empty."""
    if not top:
        raise InputError(f"'{path}' is empty.")
    start = header_position(top, naming)
    (line, cells), rows = top[start], top[start + 1 :]
    names = [" ".join(cell.split()) for cell in cells]
    check_width(len(names) if any(names[MOST_COLUMNS:]) else 0, path)
    if start:
        notice(f"'{path}': skipped the {start} line(s) of text above the header.")
    if naming.no_header or naming.headings:
        return Header(_given_names(top[start:], naming, path), line)
    one_short = names[-1] and all(len(cells) == len(names) + 1 for _, cells in rows)
    if len(names) > 1 and one_short and any(cells[-1] for _, cells in rows):
        names = ["", *names]  # R writes row names without a heading.
    names = names[: _width(names)]
    _doubt_header(line, names, rows, path, notice)
    if rows and len(names) > 1 and _holds_units(rows[0][1]):
        line = rows[0][0]
        notice(f"'{path}': skipped line {line}, which holds units.")
    elif rows and filled(names) <= _NARROW and rows[0][0] > line + 1:
        notice(f"'{path}': line {line} is read as the header. If it is a title, remove it.")
    return Header(names, line + 1)


def filled(cells: Sequence[str]) -> int:
    return len(cells) - cells.count("")


def header_position(top: list[RawRow], naming: Naming) -> int:
    """The first row that is about as full and as wide as the rows of the table."""
    sample = [cells for _, cells in top]
    full, width = _commonest(map(filled, sample)), _commonest(map(len, sample))
    above = sample[:-1][:MOST_ROWS_ABOVE_HEADER]  # A header has a row below it.
    wide = [position for position, cells in enumerate(above) if len(cells) >= min(width, 2)]
    if naming.no_header or naming.headings:  # A first row may have any number of empty cells.
        return next((position for position in wide if len(above[position]) >= width), 0)
    has_index = bool(wide) and above[wide[0]][0] == ""
    # An index column has no heading. Of two columns, one filled cell is otherwise a title.
    least = full - 1 if full > 2 or has_index else full
    full_rows = [position for position in wide if filled(above[position]) >= least]
    if not full_rows or full > _NARROW:
        return full_rows[0] if full_rows else 0
    expected = set(map(folded, naming.expected))
    for position in full_rows:
        names = set(map(folded, above[position]))
        if names & expected and names.isdisjoint(map(folded, _below(sample, position))):
            return position
        if any(map(is_number, above[position])) and position > full_rows[0]:
            break
    wordy = takewhile(lambda p: not any(map(is_number, above[p])), full_rows[1:3])
    return next((p for p in wordy if _heads_numbers(sample, p)), full_rows[0])


def _below(sample: list[list[str]], position: int) -> Iterable[str]:
    """The cells under a row, but for its own repeats."""
    return (cell for cells in sample[position + 1 :] if cells != sample[position] for cell in cells)


def _heads_numbers(sample: list[list[str]], position: int) -> bool:
    """Whether a row is words that occur nowhere else, one of them above a column of numbers."""
    cells, rows = sample[position], sample[position + 1 :]
    if any(cells in sample[:position] or len(row) != len(cells) for row in rows):
        return False
    names = [cell.lower() for cell in cells[: _width(cells)]]
    if any(n in MISSING or _NO_HEADING.match(n) for n in names):
        return False
    if _holds_units(cells) or not set(cells).isdisjoint(filter(None, _below(sample, position))):
        return False
    return any(map(_is_numbers, zip(*rows, strict=True)))


def _is_numbers(cells: Iterable[str]) -> bool:
    values = [cell for cell in cells if cell.lower() not in MISSING]
    return bool(values) and all(map(is_number, values))


def _holds_units(cells: list[str]) -> bool:
    return all(map(_UNIT.fullmatch, cells))


def _doubt_header(
    line: int, names: list[str], rows: list[RawRow], path: StrPath, notice: Notice
) -> None:
    """Speak up where the header looks like the rows below it."""
    named = list(filter(None, names))
    if named == [str(number) for number in range(len(named))] and len(named) > 1:
        return  # What pandas calls bare columns.
    if len(named) > 1 and all(re.fullmatch(r"-?[\d.,]+", name) for name in named):
        raise InputError(
            f"'{path}' starts with numbers. Add a header that names the columns, "
            "or give --no-header."
        )
    body = [cells for _, cells in rows if len(cells) >= len(names) and cells[: len(names)] != names]
    for name, cells in zip(names, zip(*body, strict=False), strict=False):
        is_value = is_number(name) and not _YEAR.fullmatch(name) and _is_numbers(cells)
        if name and (is_value or name in cells):
            notice(
                f"'{path}': line {line} is read as the header, but its {name!r} looks like a "
                f"value. {_NO_HEADER}"
            )
            return


def _given_names(rows: list[RawRow], naming: Naming, path: StrPath) -> list[str]:
    least, most = max(_width(cells) for _, cells in rows), len(rows[0][1])
    names = list(naming.headings) or [f"column_{number + 1}" for number in range(least)]
    if len(names) > most and naming.optional in names:
        names.remove(naming.optional)
    if naming.headings and not _width(rows[0][1]) <= len(names) <= most:
        raise InputError(
            f"Line {rows[0][0]} of '{path}' has {most} cell(s), and there are "
            f"{len(naming.headings)} headings. Give --headings one name for each column."
        )
    return names


def _width(cells: Sequence[str]) -> int:
    return max(index for index, cell in enumerate(cells) if cell) + 1


def _commonest(counts: Iterable[int]) -> int:
    return max(multimode(counts))
