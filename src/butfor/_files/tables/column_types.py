"""What each column is read as, and what the user is told of that."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from butfor._core.errors import InputError
from butfor._files.decoding import Notice
from butfor._files.tables.cells import Survey, as_text, one_by_one
from butfor._files.tables.numerals import MEASURE, MISSING, is_number, numeral
from butfor._files.tables.strings import Strings

Converter = Callable[[Strings, Any], Any]
"""From a block's cells, and which of them a workbook stores as numbers, to their values."""

_TYPO_SHARE = 1 / 3  # With fewer words than this among its values, a column was meant as numbers.
_MOST_LEVELS = 12  # "36 months" and "60 months" are categories; more such values are measurements.
_MAY_MEAN_ZERO = frozenset({"-", "–", ".", "?", "none"})
_FRACTIONS = 0.9  # A column is fractions if this share of it lies between -1 and 1...
_PERCENTAGES = 0.5  # ...and percentages if less than this share does.


@dataclass(frozen=True)
class Like:
    """The reference table, whose kinds of column the rows to explain take."""

    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    units: Mapping[Any, str] = field(default_factory=dict)
    """What its columns were read without."""

    def kind(self, name: str) -> str | None:
        if name not in self.frame.columns:
            return None
        column = self.frame[name]
        values = column.cat.categories if column.dtype == "category" else column.dropna()
        kinds = {"string": "text", "integer": "whole", "floating": "number"}
        return kinds.get(pd.api.types.infer_dtype(values))


class Typing:
    """Chooses a converter for each column of one file."""

    def __init__(self, where: str, like: Like, notice: Notice) -> None:
        self._where, self._like, self._notice = where, like, notice
        self.units: dict[Any, str] = {}
        self.numeric: set[Survey] = set()
        """The columns whose converters also take the numbers that a survey has read."""

    def converters(
        self, columns: list[Survey], decimal: str | None, delimiter: str | None
    ) -> list[Converter]:
        kinds = {column.name: self._like.kind(column.name) for column in columns}
        numeric = [column for column in columns if kinds[column.name] != "text"]
        whole = {name for name, kind in kinds.items() if kind == "whole"}
        marks = {} if decimal else self._decimal_marks(numeric, whole, delimiter)
        return [
            self._converter(column, kinds[column.name], decimal or marks.get(column.name, "."))
            for column in columns
        ]

    def _converter(self, column: Survey, kind: str | None, decimal: str) -> Converter:
        if kind == "text":
            return _text
        if kind is None and column.is_booleans:
            return lambda texts, _: column.booleans(texts)
        is_numbers = decimal in column.marks and len(column.units) <= 1 and not column.too_long
        if kind is not None:
            fractions = self._are_fractions(column)
            if fractions or column.strays(decimal):  # A word fails only its own row.
                dtype = object if column.strays(decimal) else float
                return lambda texts, stored: pd.Series(
                    one_by_one(texts, stored, decimal, fractions=fractions), dtype=dtype
                )
        elif _is_levels(column) or (column.filled and not column.shapes and not column.stored):
            return _text
        if not is_numbers:
            self._explain_text(column, decimal)
            return _text
        self._explain_numbers(column)
        self.numeric.add(column)
        return lambda texts, stored: column.numbers(texts, stored, decimal)

    def _explain_numbers(self, column: Survey) -> None:
        if words := sorted(word for word in column.missing if word.lower() in _MAY_MEAN_ZERO):
            self._tell(column, f"has {words[0]!r} read as a missing value")
        if negatives := [column.first[s] for s, read in column.shapes.items() if read.in_accounts]:
            self._tell(column, f"has {min(negatives).text!r} read as a negative number")
        if not column.units:
            return
        (unit,) = column.units
        bare = [s for s, read in column.shapes.items() if not read.unit and re.match(r"-?0[.,]", s)]
        if unit == "%" and bare:
            raise InputError(
                f"{self._cell(column, *column.first[bare[0]])}, among percentages. "
                "Write all of them with % or none."
            )
        self.units[column.name] = unit
        self._tell(column, f"is read without its '{unit}'")

    def _explain_text(self, column: Survey, decimal: str) -> None:
        if column.broken:
            raise InputError(
                f"Line {column.broken.line} of {self._where} holds the spreadsheet error "
                f"{column.broken.text} in column {column.name!r}. Mend the cell, or empty it."
            )
        strays = column.strays(decimal)
        values = {text for text in column.examples if text.lower() not in MISSING}
        values.update(cell.text for cell in column.first.values())
        words = {cell.text for cell in strays} | {text for text in values if not is_number(text)}
        if not strays and len(column.units) > 1:
            units = " and ".join(map(repr, sorted(column.units)))
            self._tell(column, f"is read as categories, not numbers, because it mixes {units}")
        elif strays and len(words) < _TYPO_SHARE * len(values) and not any(map(str.isdigit, words)):
            cause = f"line {strays[0].line} holds {strays[0].text!r}"
            self._tell(column, f"is read as categories, not numbers, because {cause}")

    def _are_fractions(self, column: Survey) -> bool:
        """Whether the rows' 2% is the reference's 0.02. Units that disagree otherwise are told."""
        theirs, own = self._like.units.get(column.name), column.units
        if theirs and len(own) == 1 and not own & {theirs, theirs.removesuffix("s")}:
            self._tell(column, f"is in '{min(own)}', the data in '{theirs}'. Nothing is converted")
        if theirs == "%" and not own and column.shapes:
            self._tell(column, "has no '%', as the data has. Its numbers are read as percentages")
        if theirs or own != {"%"}:
            return False
        small = (self._like.frame[column.name].dropna().astype(float).abs() <= 1).mean()
        if _PERCENTAGES <= small < _FRACTIONS:
            raise InputError(
                f"{self._where} has percentages in column {column.name!r}, and the data does not "
                "show whether 2% is 0.02 or 2 there. Write the numbers as the data does."
            )
        if small >= _FRACTIONS:
            self._tell(column, "is read as fractions, like the data: 2% is 0.02")
        return bool(small >= _FRACTIONS)

    def _decimal_marks(
        self, columns: Iterable[Survey], whole: set[str], delimiter: str | None
    ) -> dict[str, str]:
        """Each column's decimal mark: its own evidence, or else that of the file's others."""
        implied = {column: column.implied_mark(column.name in whole) for column in columns}
        proven = {mark for mark in implied.values() if mark}
        usual = min(proven) if len(proven) == 1 else None
        marks = {column.name: mark or usual or "." for column, mark in implied.items()}
        for column, mark in implied.items():
            if not (doubtful := column.doubtful()):
                continue
            read = numeral(doubtful.text)
            # Without a semicolon or a decimal comma in the file, nobody means 1.234 as thousands.
            if not (mark or usual) and (proven or delimiter == ";" or "," in read.digits):
                raise InputError(
                    f"{self._cell(column, *doubtful)}, which may be decimals or thousands. "
                    "Name the decimal mark: --decimal . or --decimal ,"
                )
            if "," in read.digits or marks[column.name] == ",":
                value = read.value(marks[column.name])
                self._tell(column, f"has {read.digits} read as {value}. If not: --decimal")
        return marks

    def _cell(self, column: Survey, line: int, text: str) -> str:
        return f"Line {line} of {self._where} holds {text!r} in column {column.name!r}"

    def _tell(self, column: Survey, what: str) -> None:
        self._notice(f"{self._where}: column {column.name!r} {what}.")


def _text(texts: Strings, stored: Any) -> pd.Series:
    return as_text(texts)


def _is_levels(column: Survey) -> bool:
    """Whether a few values such as "36 months", or (1) and (2), are all that a column holds."""
    bracketed = not column.stored and all(read.in_accounts for read in column.shapes.values())
    measures = any(re.fullmatch(MEASURE, unit) for unit in column.units)
    return (
        (measures or (bracketed and bool(column.shapes)))
        and len(column.examples) <= _MOST_LEVELS
        and not column.broken
    )
