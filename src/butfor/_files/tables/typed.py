"""From blocks of text cells to frames. Every block gets the types that the whole table has."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice
from butfor._files.tables.cells import Survey
from butfor._files.tables.column_types import Like, Typing
from butfor._files.tables.headings import matched
from butfor._files.tables.layout import Block, RawTable, body
from butfor._files.tables.numerals import numeral

_TOTAL = re.compile(
    r"(grand )?totals?( general)?:?|sum(me|a)?:?|gesamt(summe)?:?|totaa?le?:?|totaux|合計|合计",
    re.IGNORECASE,
)
_SUM_TOLERANCE = 1e-3  # A total adds the amounts as they were before they were rounded for show.


class TypedTable:
    """Reads a table once to learn its columns. `frames` then converts it."""

    def __init__(
        self,
        table: RawTable,
        path: StrPath,
        decimal: str | None,
        like: Like,
        notice: Notice,
        *,
        keep: bool,
    ) -> None:
        """With `keep`, the blocks stay in memory until their one conversion."""
        self._table, self._path, self._notice = table, path, notice
        self._kept: list[Block] | None = [] if keep else None
        self._totals: int | None = None
        repeats: list[int] = []
        numbers = ("whole", "number")
        surveys = [
            Survey(name, is_numbers=like.kind(name) in numbers) for name in self._names(like)
        ]
        self.rows = self._survey(body(table, repeats), surveys)
        if repeats:
            notice(f"'{path}': skipped {len(repeats):,} repeat(s) of the header.")
        self._used = {n: own for n, own in enumerate(surveys) if own.name or own.filled}
        for number, (position, survey) in enumerate(self._used.items()):
            if not survey.name and (number or len(self._used) == 1):
                raise InputError(
                    f"Column {position + 1} of '{path}' has values and no heading. Name it."
                )
        typing = Typing(f"'{path}'", like, notice)
        self._converters = typing.converters(list(self._used.values()), decimal, table.delimiter)
        self.units = typing.units
        others = [n for n, survey in self._used.items() if survey not in typing.numeric]
        if not all(_is_text(block.columns[n]) for block in self._kept or () for n in others):
            self._kept = None  # A column that began as numbers needs its text after all.

    def frames(self) -> Iterator[pd.DataFrame]:
        return (pd.DataFrame(columns, copy=False) for columns in self._converted())

    def frame(self) -> pd.DataFrame:
        """Joined a column at a time, so that the table is never held twice."""
        blocks = list(self._converted())
        columns = {name: _joined([own.pop(name) for own in blocks]) for name in list(blocks[0])}
        return pd.DataFrame(columns, copy=False)

    def _converted(self) -> Iterator[dict[str, Any]]:
        kept, self._kept = self._kept, None
        for block in (
            body(self._table, []) if kept is None else (kept.pop(0) for _ in range(len(kept)))
        ):
            if block.lines[-1] == self._totals:
                block = block.take(slice(-1))
            columns = {
                survey.name: convert(block.columns[n], block.stored and block.stored[n])
                for (n, survey), convert in zip(self._used.items(), self._converters, strict=True)
            }
            if len(block):
                yield columns

    def _names(self, like: Like) -> list[str]:
        """A heading that stands twice gets a number, as in pandas, where the model was fitted."""
        seen: Counter[str] = Counter()
        names = []
        for position, name in enumerate(self._table.header, 1):
            names.append(f"{name}.{seen[name]}" if name and seen[name] else name)
            if name and seen[name]:
                self._notice(
                    f"'{self._path}': the heading {name!r} stands twice, so column {position} is "
                    f"called {names[-1]!r}. Rules for the one do not hold for the other."
                )
            seen[name] += 1
        spelled = iter(matched(list(filter(None, names)), like.frame.columns, self._path))
        return [name and next(spelled) for name in names]

    def _survey(self, blocks: Iterator[Block], surveys: list[Survey]) -> int:
        """Show the surveys all rows but a last one of totals, and count them."""
        rows, block = 0, next(blocks, None)
        while block is not None:
            following, last = next(blocks, None), block.take(slice(-1, None))
            if following is None and any(map(_TOTAL.fullmatch, _cells(last))):
                rows += self._add(block.take(slice(-1)), surveys)
                if self._is_totals(last, surveys):
                    self._totals = int(last.lines[0])
                    break
                block = last
            rows, block = rows + self._add(block, surveys), following
        return rows

    def _add(self, block: Block, surveys: list[Survey]) -> int:
        if len(block):
            columns = [survey.add(block, position) for position, survey in enumerate(surveys)]
            if self._kept is not None:
                self._kept.append(replace(block, columns=columns))
        return len(block)

    def _is_totals(self, last: Block, surveys: list[Survey]) -> bool:
        """Whether the row's "Total" is in no row above, and one of its numbers is their sum."""
        cells, line = _cells(last), last.lines[0]
        label = next(position for position, cell in enumerate(cells) if _TOTAL.fullmatch(cell))
        stated = {
            (position, mark): read.value(mark if mark in read.marks else read.marks[0])
            for position, read in enumerate(map(numeral, cells))
            for mark in surveys[position].marks
            if read.marks and not surveys[position].too_long
        }
        sums, terms = dict.fromkeys(stated, 0.0), dict.fromkeys(stated, 0)
        for whole in body(self._table, []) if self._kept is None else self._kept:
            block = whole.take(slice(-1)) if whole.lines[-1] == line else whole
            labels = block.columns[label]
            if _is_text(labels) and pc.index(labels, cells[label]).as_py() >= 0:
                return False
            for position, mark in stated if len(block) else ():
                stored = block.stored and block.stored[position]
                values = surveys[position].numbers(block.columns[position], stored, mark)
                sums[position, mark] += np.nansum(values, dtype=float)
                terms[position, mark] += int(np.count_nonzero(np.nan_to_num(values)))
        for key, total in stated.items():
            if terms[key] > 1 and math.isclose(sums[key], total, rel_tol=_SUM_TOLERANCE):
                self._notice(f"'{self._path}': skipped line {line}, which holds totals.")
                return True
        self._notice(
            f"'{self._path}': line {line} is read as a row. If it holds totals, remove it."
        )
        return False


def _joined(parts: list[Any]) -> Any:
    is_series = isinstance(parts[0], pd.Series)
    return pd.concat(parts, ignore_index=True) if is_series else np.concatenate(parts)


def _cells(row: Block) -> list[str]:
    return [column[0].as_py() for column in row.columns]


def _is_text(column: Any) -> bool:
    return bool(column.type == pa.string())
