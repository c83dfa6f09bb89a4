"""The rows of a table as blocks of text cells, without empty rows and repeated headers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.tables.header import RawRow, filled
from butfor._files.tables.strings import Strings


@dataclass(frozen=True)
class Block:
    """Some rows of a table: the line that each begins on, and their cells by column."""

    lines: np.ndarray[Any, Any]
    columns: list[Strings]
    stored: list[np.ndarray[Any, Any]] | None = None
    """By column, the cells that a workbook holds as numbers. Their text is Python's."""

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: slice | np.ndarray[Any, Any]) -> "Block":
        columns = [own[rows] if isinstance(rows, slice) else own.take(rows) for own in self.columns]
        return Block(self.lines[rows], columns, self.stored and [own[rows] for own in self.stored])

    def rows_like(self, cells: Sequence[str]) -> np.ndarray[Any, Any]:
        """The positions of the rows that hold these cells."""
        rows = np.flatnonzero(pc.equal(self.columns[0], cells[0]).to_numpy(zero_copy_only=False))
        for column, cell in zip(self.columns[1:], cells[1:], strict=True):
            if len(rows):
                rows = rows[pc.equal(column.take(rows), cell).to_numpy(zero_copy_only=False)]
        return rows


@dataclass(frozen=True)
class RawTable:
    """A header and rows of cells, before the columns have types."""

    header: list[str]
    blocks: Callable[[], Iterable[Block]]
    """Reads the rows, afresh at each call."""
    delimiter: str | None = None


def block_of(rows: list[RawRow], width: int, path: StrPath) -> Block:
    """Rows that were read one by one. Empty cells past the header's last do no harm."""
    rows = [row for row in rows if any(row[1])]
    for line, cells in rows:
        if len(cells) < width or filled(cells[width:]):
            raise InputError(
                f"Line {line} of '{path}' has {len(cells)} cell(s), and its header has {width}. "
                f"It begins {next(filter(None, cells))[:30]!r}. Remove notes and totals, "
                "and put quotes around cells that hold the delimiter."
            )
    columns = [pa.array([cells[i] for _, cells in rows], pa.string()) for i in range(width)]
    return Block(np.array([line for line, _ in rows], int), columns)


def body(table: RawTable, repeats: list[int]) -> Iterator[Block]:
    """The rows that hold something. `repeats` gets the lines of each later page's header."""
    for block in table.blocks():
        dropped = block.rows_like([""] * len(table.header))
        if len(table.header) > 1:
            headers = block.rows_like(table.header)
            repeats += block.lines[headers].tolist()
            dropped = np.concatenate([dropped, headers])
        if len(dropped) < len(block):
            yield block.take(np.delete(np.arange(len(block)), dropped)) if len(dropped) else block
