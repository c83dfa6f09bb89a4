"""A user's table, whole or a row at a time."""

import re
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import pandas as pd

from butfor._core.errors import InputError, check_choice
from butfor._core.paths import StrPath
from butfor._files.decoding import Notice, quiet
from butfor._files.opening import File
from butfor._files.tables.column_types import Like
from butfor._files.tables.formats.sources import Frames, open_source
from butfor._files.tables.header import Naming
from butfor._files.tables.headings import matched
from butfor._files.tables.layout import RawTable
from butfor._files.tables.numerals import numeral
from butfor._files.tables.typed import TypedTable

_INDEX_HEADING = re.compile(r"|Unnamed: \d+")
_ROWS_AT_ONCE = 1024


class Table:
    """A table whose every line has been checked. Iterating over it streams its rows as dicts.

    With `like`, its headings and cell types follow that reference table. A few rows cannot show
    what a column is: `1` may be a category there, and `NA` missing. With `whole`, it is read
    faster, and memory grows with the file.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        decimal: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        naming: Naming | None = None,
        like: Like | None = None,
        notice: Notice = quiet,
        whole: bool = False,
    ) -> None:
        if decimal is not None:
            check_choice("decimal mark", decimal, ".,")
        file, like = File(path), like or Like()
        source = open_source(file, sheet, encoding, naming or Naming(), notice, whole=whole)
        self.units: dict[Any, str] = {}
        """What each column was read without, such as "%"."""
        self._frames: Frames
        if isinstance(source, RawTable):
            typed = TypedTable(source, path, decimal, like, notice, keep=whole)
            self._frames = (lambda: iter([typed.frame()])) if whole else typed.frames
            self._rows, self.units = typed.rows, typed.units
        else:
            self._frames, self._rows = _with_common_types(source, like, path, whole)
        if not self._rows:
            raise InputError(f"'{path}' has a header and no rows.")
        first = next(self._frames())
        if first.empty:
            raise InputError(f"'{path}' has a header and no rows.")
        self._whole = first if whole else None
        self.columns = list(first.columns)
        self._index = self.columns.pop(0) if _starts_with_index(first, like) else None
        if self._index is not None:
            notice(f"'{path}': its first column is read as the rows' labels, not as a feature.")
        if "" in self.columns:
            position = list(first.columns).index("") + 1
            raise InputError(f"Column {position} of '{path}' has values and no heading. Name it.")

    def __len__(self) -> int:
        return self._rows

    def __iter__(self) -> Iterator[dict[Any, Any]]:
        return (row for row, _ in self.labelled())

    @property
    def index_names(self) -> tuple[Any, ...]:
        """The heading of the rows' labels, if the file has any."""
        return () if self._index is None else (self._index,)

    def labelled(self) -> Iterator[tuple[dict[Any, Any], Any]]:
        """Each row with its label, or with None."""
        for frame in self._frames() if self._whole is None else [self._whole]:
            used = frame[self.columns]
            labels = repeat(None) if self._index is None else iter(frame[self._index])
            for start in range(0, len(used), _ROWS_AT_ONCE):
                rows = used.iloc[start : start + _ROWS_AT_ONCE].to_numpy(dtype=object).tolist()
                for cells in rows:
                    yield dict(zip(self.columns, cells, strict=True)), next(labels)

    def drop(self, name: Any) -> None:
        """Leave a column out of the streamed rows."""
        self.columns = [column for column in self.columns if column != name]

    def frame(self) -> pd.DataFrame:
        frame = pd.concat(self._frames(), ignore_index=True) if self._whole is None else self._whole
        return frame if self._index is None else frame.set_index(self._index).rename_axis(None)


def read_table(path: StrPath, *, like: pd.DataFrame | None = None, **options: Any) -> pd.DataFrame:
    """A whole table. The options are those of `Table`."""
    return Table(path, like=None if like is None else Like(like), whole=True, **options).frame()


def _with_common_types(
    source: Frames, like: Like, path: StrPath, whole: bool
) -> tuple[Frames, int]:
    """The frames with the columns and types that they would have together, and their rows."""
    numbers = {name for name in like.frame.columns if like.kind(name) in ("whole", "number")}

    def named(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.set_axis(matched(list(frame.columns), like.frame.columns, path), axis=1)
        for name in numbers.intersection(frame.columns):
            if pd.api.types.is_string_dtype(frame[name].dtype):
                frame[name] = pd.Series(list(map(_unquoted, frame[name])), frame.index, object)
        return frame

    if whole:
        frame = named(next(source()))
        return lambda: iter([frame]), len(frame)
    heads = [(frame.head(1).copy(), len(frame)) for frame in source()]
    if not heads:
        return source, 0
    types = pd.concat([head for head, _ in heads]).dtypes

    def frames() -> Iterator[pd.DataFrame]:
        return (named(frame.reindex(columns=types.index).astype(types)) for frame in source())

    return frames, sum(rows for _, rows in heads)


def _unquoted(cell: Any) -> Any:
    """The number of a cell such as "34", which forms and some programs write for 34."""
    if isinstance(cell, str) and "," not in cell:
        read = numeral(cell.strip())
        if "." in read.marks and read.unit is None:
            return read.value(".")
    return cell


def _starts_with_index(frame: pd.DataFrame, like: Like) -> bool:
    """Whether the first column is the row labels that pandas or R wrote."""
    name, first = str(frame.columns[0]), frame.iloc[:, 0]
    if frame.shape[1] == 1 or name in like.frame.columns:
        return False
    if name.lower() in ("index", "#") and pd.api.types.is_integer_dtype(first):
        return bool(first.diff().iloc[1:].eq(1).all())
    return bool(_INDEX_HEADING.fullmatch(name))
