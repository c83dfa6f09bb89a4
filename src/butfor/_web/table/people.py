"""The rows that a person is picked from, and the search through them."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.errors import ButforError
from butfor._core.glossary import key_of
from butfor._core.protected import names_protected
from butfor._core.results import Result
from butfor._files.tables import Table
from butfor._report.viewer.entries import folded
from butfor._tabular.data.inputs import Row, as_frame, as_row, each_row
from butfor._tabular.live.model import LiveModel
from butfor._tabular.naming import Indexed

_PAGE, _AT_ONCE, _MOST_SCORED = 25, 100, 2000
"""Rows: in a reply, in a call of the model, and in a request's search for rejected ones."""


class People:
    def __init__(self, live: LiveModel, rows: Any) -> None:
        """`rows` is a table of any kind, one row, or None."""
        self._live, self._is_labelled = live, isinstance(rows, pd.DataFrame | pd.Series)
        if isinstance(rows, Table):
            self._is_labelled = bool(rows.index_names)
            self._frame = rows.frame()[rows.columns].rename_axis(next(iter(rows.index_names), None))
        elif rows is None:
            self._frame = pd.DataFrame()
        elif isinstance(rows, Mapping | pd.Series) or getattr(rows, "ndim", 2) == 1:
            row = as_row(rows, live.schema.columns)
            self._frame = pd.DataFrame([row], [getattr(rows, "name", None)], dtype=object)
        else:
            self._frame = as_frame(rows, "rows", live.schema.columns).copy()

    def __len__(self) -> int:
        return len(self._frame)

    @property
    def columns(self) -> list[Any]:
        return list(self._frame.columns)

    def at(self, positions: Any) -> list[tuple[Row, Any]]:
        """The rows, each with its identifier."""
        block, found = self._frame.iloc[positions], []
        for row, label in zip(map(self._live.read, each_row(block)), block.index, strict=True):
            item = Indexed(row, label if self._is_labelled else None, tuple(block.index.names))
            found.append((row, self._live.naming.id_of_failed(item, row)))
        return found

    @cached_property
    def naming_columns(self) -> list[Any]:
        """Those that tell people apart, such as a name: text that the model makes nothing of."""
        schema = self._live.schema
        read = {name for f in schema.features if not f.frozen for name in f.columns}
        rest = [name for name in self._frame if name not in read and name != self._live.id_column]
        rest = [name for name in rest if not names_protected(name)]
        return [name for name in rest if pd.api.types.infer_dtype(self._frame[name]) == "string"]

    @cached_property
    def _words(self) -> tuple[pd.Series, pd.Series]:
        """Each row's identifier, and all that a search looks through."""
        frame = self._frame
        if self._live.id_column in frame:
            ids = frame[self._live.id_column].tolist()
        else:
            ids = frame.index.tolist() if self._is_labelled else list(range(1, len(frame) + 1))
        keys = [folded(key_of(each)) for each in ids]
        names = [frame[name].fillna("").tolist() for name in self.naming_columns]
        words = [folded(" ".join(parts)) for parts in zip(keys, *names, strict=True)]
        return pd.Series(keys, dtype=object), pd.Series(words, dtype=object)

    def matching(self, query: str) -> list[int]:
        """The positions of the rows that hold every word. An exact identifier comes first."""
        if not (query := folded(query)):
            return list(range(len(self)))
        ids, words = self._words
        holds = np.all([words.str.contains(w, regex=False) for w in query.split()], axis=0)
        found = np.flatnonzero(holds)
        return list(map(int, found[np.argsort(ids.to_numpy()[found] != query, kind="stable")]))

    def page(
        self, positions: list[int], start: int, *, rejected: bool
    ) -> tuple[list[tuple[int, Row, Any, Result | None]], int]:
        """Some rows from `start` on, with their standings, and where the next page starts."""
        found, size = [], _AT_ONCE if rejected else _PAGE
        end = min(len(positions), start + _MOST_SCORED)
        for first in range(start, end, size):
            block = positions[first : first + size]
            people = self.at(block)
            for offset, standing in enumerate(self.standings([row for row, _ in people])):
                if not (rejected and standing and standing.status == "nothing_to_explain"):
                    found.append((block[offset] + 1, *people[offset], standing))
                if len(found) == _PAGE:
                    return found, first + offset + 1
        return found, end

    def standings(self, rows: list[Row]) -> Iterator[Result | None]:
        """None for a row that cannot be scored. Opening it says why."""
        try:
            yield from self._live.standings(rows)
        except ButforError:
            if len(rows) == 1:
                yield None
            else:
                yield from self.standings(rows[: len(rows) // 2])
                yield from self.standings(rows[len(rows) // 2 :])
