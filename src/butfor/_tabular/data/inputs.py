"""Users' tables and rows, in whichever library's form, as DataFrames and dictionaries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.errors import InputError
from butfor._core.plain import plain

Row = dict[Any, Any]

_ROWS_AT_ONCE = 1024
"""Rows are copied out of a frame in blocks, so that memory stays flat."""


class MatchedRow(Row):
    """A row with some levels put into the data's spelling. `given` has them as they came."""

    def __init__(self, row: Row, levels: Row) -> None:
        super().__init__(row | levels)
        self.given = {name: row[name] for name in levels}


def _is_polars(thing: object) -> bool:
    return type(thing).__module__.partition(".")[0] == "polars"


def as_frame(table: Any, what: str, columns: Sequence[Any] | None = None) -> pd.DataFrame:
    """A table as a DataFrame. An array's columns are called `columns`, or else 0, 1, 2..."""
    if _is_polars(table) and hasattr(table, "to_pandas"):
        table = table.to_pandas()
    elif isinstance(table, np.ndarray) and table.ndim == 2:
        named = columns is not None and len(columns) == table.shape[1]
        table = pd.DataFrame(table, columns=list(columns or ()) if named else None, copy=False)
    elif isinstance(table, np.ndarray):
        raise InputError(
            f"{what} has the shape {table.shape}, and a table has two dimensions. Reshape it to "
            "(rows, columns), and give a function that restores the shape for the model."
        )
    elif isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        table = pd.DataFrame(table)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"{what} must be a pandas or Polars DataFrame or a two-dimensional array, "
            f"not {type(table).__name__}."
        )
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"Column {twice!r} appears twice in {what}. Rename one of them.")
    return table


def as_row(row: Any, columns: Sequence[Any]) -> Row:
    """One row as `{column: plain value}`. Bare values are taken in the order of `columns`."""
    if isinstance(row, pd.DataFrame) or (_is_polars(row) and hasattr(row, "columns")):
        if len(row) != 1:
            raise InputError(f"explain takes one row, not {len(row):,}. Use explain_many.")
        row = next(each_row(row))
    if isinstance(row, pd.Series):
        row = dict(zip(row.index, row.tolist(), strict=True))
    if isinstance(row, Mapping):
        return dict(plain(row))
    if isinstance(row, np.ndarray) and row.ndim == 2 and len(row) == 1:
        row = row[0]
    if isinstance(row, list | tuple) or (isinstance(row, np.ndarray) and row.ndim == 1):
        if len(row) != len(columns):
            raise InputError(f"The row has {len(row)} values, and the data {len(columns)} columns.")
        return dict(zip(columns, plain(row), strict=True))
    raise InputError(
        f"A row must be a Series, a dict, a one-row frame or an array, not {type(row).__name__}."
    )


def each_row(rows: Any) -> Iterator[Any]:
    """The rows of a table or of any iterable, without copying them all at once."""
    if isinstance(rows, pd.DataFrame):
        names = as_frame(rows, "the rows").columns.tolist()
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            block = rows.iloc[start : start + _ROWS_AT_ONCE].to_numpy(dtype=object)
            yield from (dict(zip(names, cells, strict=True)) for cells in block.tolist())
    elif _is_polars(rows):
        yield from rows.iter_rows(named=True)
    else:
        yield from rows


def count_rows(rows: Any) -> int | None:
    """How many rows there are, if that is known. Refuses what is not many rows."""
    if isinstance(rows, str | bytes | Mapping | pd.Series) or not (
        isinstance(rows, Iterable) or _is_polars(rows)
    ):
        raise InputError(
            f"explain_many takes many rows, not one {type(rows).__name__}. "
            "Use explain, or put it in a list."
        )
    return len(rows) if isinstance(rows, Sized) else None


def as_labels(labels: Any, rows: int) -> np.ndarray[Any, Any]:
    """The true outcomes as a flat array, matched to the data by position."""
    values = np.asarray(labels.to_numpy() if hasattr(labels, "to_numpy") else labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (rows,):
        raise InputError(
            f"labels must hold one outcome for each of the data's {rows:,} rows; "
            f"its shape is {values.shape}."
        )
    return values
