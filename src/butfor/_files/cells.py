"""From cells to typed columns. A column only becomes numbers when nothing is lost by it."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from butfor._core.errors import InputError
from butfor._files.decoding import Notice

_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "."})
"""Missing values among numbers or booleans. Among text, only an empty cell is missing."""

_BOOLEANS = {"true": True, "false": False}
_UNIT = re.compile(r"^([-+]?)\s*([$€£¥₹])\s*|\s*([$€£¥₹%])$")
_SPACES = " \u00a0\u202f\u2009'’"
_ASCII = str.maketrans("０１２３４５６７８９．，－−", "0123456789.,--")
_SPREADSHEET_ERROR = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|##+)")
_OTHER_MARK = {".": ",", ",": "."}

_INT64_END = 2**63  # Longer whole numbers are identifiers, and a float would lose their digits.
_MOST_DIGITS = 400  # Past any float. `int` is slow on thousands of digits, and refuses more.
_TYPO_SHARE = 1 / 3  # With fewer words than this among its values, a column was meant as numbers.


def _number_pattern(decimal: str) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{_OTHER_MARK[decimal]}{_SPACES}]"
    # No leading zero: 01234 is a code, and would lose its first digit.
    whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}(?!.*,))"
    if decimal == ",":
        whole = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    return re.compile(rf"[-+]?(({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|[Ii]nf)", re.ASCII)


_NUMBER = {decimal: _number_pattern(decimal) for decimal in ".,"}


class RawColumn:
    """The cells under one heading, and the decimal marks under which all of them are numbers."""

    def __init__(self, name: str, cells: Sequence[Any], lines: Sequence[int]) -> None:
        self.name, self.cells, self.lines = name, cells, lines
        self._texts = list(dict.fromkeys(cell for cell in cells if isinstance(cell, str)))
        self._values = {text: _bare(text) for text in self._texts if text.lower() not in _MISSING}
        self._units = {unit for _, unit in self._values.values() if unit}
        self._kinds = {type(cell) for cell in cells} - {str}
        self.marks = {
            mark
            for mark, pattern in _NUMBER.items()
            if all(pattern.fullmatch(digits) for digits, _ in self._values.values())
        }

    def doubtful(self) -> list[str]:
        """Cells such as 1,234, in a column that is numbers under either mark."""
        if len(self.marks) < 2:
            return []
        return [digits for digits, _ in self._values.values() if "." in digits or "," in digits]

    def implied_mark(self, whole_numbers: bool) -> str | None:
        """The decimal mark that this column alone proves."""
        if len(self.marks) == 1:
            return next(iter(self.marks))
        doubtful = self.doubtful()
        # Beside a bare 950, 1,230 is thousands: decimals would be written 950,000 or 1,23.
        bare = len(doubtful) < len(self._values)
        if doubtful and (whole_numbers or (bare and any(d.endswith("0") for d in doubtful))):
            return "," if "." in doubtful[0] else "."
        return None

    def line_of(self, text: str) -> int:
        return next(
            n
            for n, cell in zip(self.lines, self.cells, strict=True)
            if text in _bare(str(cell))[0] or text == cell
        )

    def typed(self, decimal: str, where: str, notice: Notice) -> pd.Series:
        """Booleans, numbers or text, whichever all the cells are."""
        known = self._values or self._kinds or not any(self._texts)
        if known and self._kinds <= {bool} and {v.lower() for v in self._values} <= {*_BOOLEANS}:
            return self._mapped({text: _BOOLEANS[text.lower()] for text in self._values})
        if known and bool not in self._kinds and decimal in self.marks and len(self._units) <= 1:
            numbers = {text: _number(digits, decimal) for text, (digits, _) in self._values.items()}
            if all(isinstance(n, float) or abs(n) < _INT64_END for n in numbers.values()):
                if self._units:
                    notice(
                        f"{where}: column {self.name!r} is read without its '{min(self._units)}'."
                    )
                return self._mapped(numbers)
        stray = self.non_numbers(decimal)
        if broken := next(filter(_SPREADSHEET_ERROR.fullmatch, stray), None):
            raise InputError(
                f"Line {self.line_of(broken)} of {where} holds the spreadsheet error {broken} in "
                f"column {self.name!r}. Mend the cell, or empty it."
            )
        if 0 < len(stray) < _TYPO_SHARE * len(self._values) and not any(map(str.isdigit, stray)):
            notice(
                f"{where}: column {self.name!r} is read as categories, not numbers, because line "
                f"{self.line_of(stray[0])} holds {stray[0]!r}."
            )
        return self.as_text()

    def as_text(self) -> pd.Series:
        return pd.Series([str(cell) if cell != "" else math.nan for cell in self.cells])

    def as_numbers(self, decimal: str, where: str, notice: Notice) -> pd.Series:
        """Numbers, as in the reference data. Other cells stay text, and fail only their own row."""
        stray = set(self.non_numbers(decimal))
        if self._values and not stray:
            return self.typed(decimal, where, notice)
        texts = self._values.items()
        return self._mapped({t: t if t in stray else _number(d, decimal) for t, (d, _) in texts})

    def non_numbers(self, decimal: str) -> list[str]:
        pattern = _NUMBER[decimal]
        return [text for text, (digits, _) in self._values.items() if not pattern.fullmatch(digits)]

    def _mapped(self, values: dict[str, Any]) -> pd.Series:
        return pd.Series([values.get(c, math.nan) if isinstance(c, str) else c for c in self.cells])


def _bare(text: str) -> tuple[str, str | None]:
    """A cell's digits, and its currency or percent sign."""
    text = text.translate(_ASCII)
    if unit := _UNIT.search(text):
        return text.replace(unit[0], unit[1] or "", 1), unit[2] or unit[3]
    return text, None


def _number(digits: str, decimal: str) -> int | float:
    digits = re.sub(f"[{_OTHER_MARK[decimal]}{_SPACES}]", "", digits).replace(",", ".")
    is_whole = digits.lstrip("+-").isdigit() and len(digits) < _MOST_DIGITS
    return int(digits) if is_whole else float(digits)


def decimal_marks(
    columns: Iterable[RawColumn], whole: set[str], delimiter: str | None, where: str
) -> dict[str, str]:
    """Each column's decimal mark: its own evidence, or else that of the file's other columns."""
    columns = list(columns)
    implied = {column.name: column.implied_mark(column.name in whole) for column in columns}
    proven = {mark for mark in implied.values() if mark}
    usual = min(proven) if len(proven) == 1 else None
    for column in columns:
        doubtful = [] if implied[column.name] or usual else column.doubtful()
        # Without a semicolon or a decimal comma in the file, nobody means 1.234 as thousands.
        if doubtful and (proven or delimiter == ";" or "," in doubtful[0]):
            raise InputError(
                f"Line {column.line_of(doubtful[0])} of {where} holds {doubtful[0]!r} in column "
                f"{column.name!r}, which may be decimals or thousands. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )
    return {name: mark or usual or "." for name, mark in implied.items()}
