"""From cells to a typed column, which only becomes numbers when nothing is lost by it.

A column is seen twice, a block at a time: once to learn what it holds, and once to convert it.
"""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from butfor._files.tables import strings
from butfor._files.tables.layout import Block
from butfor._files.tables.numerals import (
    BOOLEANS,
    IN_ACCOUNTS,
    MISSING,
    OTHER_MARK,
    SPACES,
    SPREADSHEET_ERROR,
    TO_ASCII,
    Numeral,
    numeral,
)
from butfor._files.tables.strings import Strings

_INT64_END = 2**63  # Longer whole numbers are identifiers, and a float would lose their digits.
_SAFE_DIGITS = 18
_MOST_SHAPES = 500  # Of a column that is text. These show whether it was meant as numbers.
_MOST_EXAMPLES = 64

_numeral = lru_cache(4096)(numeral)  # Blocks and columns have most of their shapes in common.


class Cell(NamedTuple):
    line: int
    text: str


class Survey:
    """What the cells of a column have been so far."""

    def __init__(self, name: str, *, is_numbers: bool) -> None:
        """With `is_numbers`, the column is known to be that, whatever words it holds."""
        self.name, self._is_numbers = name, is_numbers
        self.marks = [".", ","]
        """The decimal marks under which all the cells are numbers."""
        self.filled = False
        self.missing: set[str] = set()
        """The spellings of a missing value that occur."""
        self.shapes: dict[str, Numeral] = {}
        """Of all other cells, until the column is plainly text."""
        self.first: dict[str, Cell] = {}
        """A cell of each shape that may have to be shown to the user."""
        self.examples: set[str] = set()
        self.broken: Cell | None = None
        """The first spreadsheet error."""
        self.stored: set[type] = set()
        """The types of a workbook's own numbers, which need no reading."""
        self.too_long = self.ends_in_zero = False
        self._only_digits = True

    def add(self, block: Block, position: int) -> Any:
        """Returns the cells, or their numbers where those came at no further cost."""
        texts = block.columns[position]
        numbers = self._plain_numbers(texts) if block.stored is None else None
        if numbers is None:
            self._examine(block, position)
        return texts if numbers is None else numbers

    def _plain_numbers(self, texts: Strings) -> Any:
        """The numbers of a block that can teach nothing new, which Arrow reads as we would."""
        if not self.shapes or not self.marks or self.units:
            return None
        if not self._only_digits and (len(self.marks) > 1 or self._are_whole(self.marks[0])):
            return None
        if self.marks == [","]:
            if strings.holds(texts, "."):
                return None
            texts, missing = strings.with_points(texts), self._missing_among(texts)
        else:
            missing = self._missing_among(texts)
        if strings.has_leading_zero(texts):
            return None
        try:
            kind = pa.int64() if self._only_digits else pa.float64()
            numbers = (texts if missing is None else strings.with_nulls(texts, missing)).cast(kind)
        except pa.ArrowInvalid:
            return None
        values = numbers.to_numpy(zero_copy_only=False)
        ordinary = np.count_nonzero(np.abs(values) < _INT64_END)
        return numbers if ordinary + numbers.null_count == len(texts) else None

    def _are_whole(self, decimal: str) -> bool:
        reads = self.shapes.values()
        return float not in self.stored and all(read.is_whole(decimal) for read in reads)

    def _missing_among(self, texts: Strings) -> Any:
        if self.missing <= {""}:
            return strings.empty(texts) if self.missing else None
        return pc.is_in(texts, pa.array(self.missing)).to_numpy(zero_copy_only=False)

    def _examine(self, block: Block, position: int) -> None:
        cells = texts = block.columns[position]
        lines = block.lines
        if block.stored is not None and (stored := block.stored[position]).any():
            numbers = texts.filter(pa.array(stored)).unique().to_pylist()
            self.stored |= {int if text.lstrip("-").isdigit() else float for text in numbers}
            self.examples.update(numbers[:_MOST_EXAMPLES])
            self.filled = True
            cells = texts = texts.filter(pa.array(~stored))
            lines = lines[~stored]

        def cell_of(text: str) -> Cell:
            return Cell(int(lines[pc.index(cells, text).as_py()]), text)

        if self.broken is None and strings.holds(texts, "#"):
            errors = texts.filter(pc.match_substring_regex(texts, f"^{SPREADSHEET_ERROR}$"))
            self.broken = cell_of(errors[0].as_py()) if len(errors) else None
        if not self._is_text:
            self._add_shapes(texts.unique() if strings.repeats(texts) else texts, cell_of)

    def _add_shapes(self, texts: Strings, cell_of: Callable[[str], Cell]) -> None:
        shapes = strings.shapes(texts)
        if len(self.examples) < _MOST_EXAMPLES:
            self.examples.update(texts[: 4 * _MOST_EXAMPLES].to_pylist())
        for shape in shapes.unique().to_pylist():
            self.filled |= shape != ""
            if shape.lower() in MISSING:
                self.missing.add(shape)
                continue
            if len(self.shapes) > _MOST_SHAPES and not self.marks and not self._is_numbers:
                return
            read = _numeral(shape)
            if shape not in self.shapes:
                if len(self.shapes) > _MOST_SHAPES and not self.marks and not read.marks:
                    continue
                self.shapes[shape] = read
                self.marks = [mark for mark in self.marks if mark in read.marks]
                self._only_digits &= not (_has_mark(read) or re.search("[eEf]", read.digits))
                if read.marks != ".," or _has_mark(read) or read.in_accounts:
                    self.first[shape] = cell_of(texts[pc.index(shapes, shape).as_py()].as_py())
            if len(read.digits) > _SAFE_DIGITS and (mark := _whole_under(read)):
                long = texts.filter(pc.equal(shapes, shape)).to_pylist()
                self.too_long = self.too_long or any(
                    abs(numeral(text).value(mark)) >= _INT64_END for text in long
                )
        if not self.ends_in_zero and not self._only_digits and self.doubtful():
            self.ends_in_zero = pc.any(pc.match_substring_regex(texts, r"[.,]\d\d0")).as_py()

    @property
    def _is_text(self) -> bool:
        return not (self.marks or self._is_numbers or self.is_booleans)

    @property
    def units(self) -> set[str]:
        """Without the plural's s, so that "1 year" and "2 years" agree."""
        units = {read.unit for read in self.shapes.values() if read.unit and read.marks}
        return {unit for unit in units if f"{unit}s" not in units}

    def doubtful(self) -> Cell | None:
        """A cell such as 1,234, in a column that is numbers under either mark."""
        if len(self.marks) < 2:
            return None
        return min((self.first[s] for s, r in self.shapes.items() if _has_mark(r)), default=None)

    def implied_mark(self, whole_numbers: bool) -> str | None:
        """The decimal mark that this column alone proves."""
        if len(marks := self.marks) == 1:
            return marks[0]
        doubtful = self.doubtful()
        # Beside a bare 950, 1,230 is thousands: decimals would be written 950,000 or 1,23.
        bare = not all(map(_has_mark, self.shapes.values()))
        if doubtful and (whole_numbers or (bare and self.ends_in_zero)):
            return "," if "." in numeral(doubtful.text).digits else "."
        return None

    def strays(self, decimal: str) -> list[Cell]:
        """A cell of each shape that is no number, the earliest first."""
        return sorted(self.first[s] for s, read in self.shapes.items() if decimal not in read.marks)

    @property
    def is_booleans(self) -> bool:
        words = {shape.lower() for shape in self.shapes}
        return bool(words) and words <= BOOLEANS.keys() and not self.stored

    def booleans(self, texts: Strings) -> Any:
        lowered = pc.ascii_lower(texts)
        values = pc.equal(lowered, "true").to_numpy(zero_copy_only=False)
        if not self.missing:
            return values
        return np.where(self._missing_among(texts), math.nan, values.astype(object))

    def numbers(self, texts: Strings, stored: Any, decimal: str) -> Any:
        """The cells of a column that is all numbers, by dropping what only decorates them."""
        reads = self.shapes.values()
        kind = pa.int64() if self._are_whole(decimal) and not self.missing else pa.float64()
        if texts.type != pa.string():  # `add` has read them.
            return texts.cast(kind, safe=False).to_numpy(zero_copy_only=False)
        digits = texts
        for unit in sorted({read.unit for read in reads if read.unit}, key=len, reverse=True):
            digits = pc.replace_substring(digits, unit, "")
        characters = set("".join(self.shapes))
        for character in sorted(characters):
            if ord(character) in TO_ASCII:
                digits = pc.replace_substring(digits, character, character.translate(TO_ASCII))
        for character in sorted({character.translate(TO_ASCII) for character in characters}):
            if character in f"+{OTHER_MARK[decimal]}{SPACES}" or character.isspace():
                digits = pc.replace_substring(digits, character, "")
        if any(read.in_accounts for read in reads):
            digits = pc.replace_substring_regex(digits, IN_ACCOUNTS, r"-\1\2")
        if decimal == ",":
            digits = strings.with_points(digits)
        if stored is not None:
            digits = pc.if_else(stored, texts, digits)
        if self.missing:
            digits = strings.with_nulls(digits, self._missing_among(texts))
        return digits.cast(kind).to_numpy(zero_copy_only=False)


def _has_mark(read: Numeral) -> bool:
    return "." in read.digits or "," in read.digits


def _whole_under(read: Numeral) -> str | None:
    return next((mark for mark in read.marks if read.is_whole(mark)), None)


def as_text(texts: Strings) -> pd.Series:
    empty = strings.empty(texts)
    return (
        strings.with_nulls(texts, empty).to_pandas().fillna(math.nan)
        if empty.any()
        else texts.to_pandas()
    )


def one_by_one(texts: Strings, stored: Any, decimal: str, *, fractions: bool) -> list[Any]:
    """Each cell's number, or else its text. With `fractions`, 2% is 0.02."""

    def value(text: str, mark: str) -> Any:
        if text.lower() in MISSING:
            return math.nan
        if mark not in (read := numeral(text)).marks:
            return text
        if fractions and read.unit == "%" and not re.search("[eEf]", read.digits):
            read = read._replace(digits=f"{read.digits}e-2")  # 0.7 / 100 is not 0.007.
        return read.value(mark)

    marks = np.where(False if stored is None else stored, ".", np.full(len(texts), decimal))
    return list(map(value, texts.to_pylist(), marks.tolist()))
