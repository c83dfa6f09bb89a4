"""What a result calls its row and its columns by: the identifier, and the glossary's words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from butfor._core.errors import InputError, suggest
from butfor._core.glossary import Glossary, key_of
from butfor._core.plain import is_missing, name_of, plain
from butfor._core.provenance import dated, with_files
from butfor._core.results import Result
from butfor._core.seeds import fingerprint
from butfor._files.tables import Table
from butfor._report.wording import listed, plural
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.inputs import Row, each_row
from butfor._tabular.reference.sample import Reference

_NO_LEVEL = ("nan", "<NA>")
"""What pandas calls the dummy of a missing value."""

_MOST_LISTED = 5


@dataclass(frozen=True)
class Indexed:
    """A row of a table, with its index label."""

    row: Any
    label: Any
    names: tuple[Any, ...]
    """Of the index's levels."""


def indexed(rows: Any) -> Iterator[Any]:
    """The rows of any table or iterable. A DataFrame's or a file's keep their labels."""
    if isinstance(rows, Table):
        return (Indexed(*pair, rows.index_names) for pair in rows.labelled())
    if not isinstance(rows, pd.DataFrame):
        return each_row(rows)
    names = tuple(rows.index.names)
    return (Indexed(*pair, names) for pair in zip(each_row(rows), rows.index, strict=True))


def bare(item: Any) -> Any:
    return item.row if isinstance(item, Indexed) else item


class Naming:
    def __init__(self, reference: Reference, column: Any, glossary: Glossary, labels: Any) -> None:
        """`column` holds the identifiers, unless it is None."""
        schema = reference.schema
        self._column, self._index_names = column, tuple(reference.sample.index.names)
        self._is_known = column in schema.columns or column in self._index_names
        size = f"{plural(reference.size, 'row')} of {plural(len(schema.columns), 'column')}"
        self.sources = with_files(model=_kind_of(reference.model.estimator), data=size)
        self.fingerprints = {"glossary": fingerprint(glossary.classes, glossary.columns)}
        outcome = getattr(labels, "name", None)
        levels = {name: () for name in (*schema.columns, column, outcome) if name is not None}
        levels |= {feature.name: feature.levels for feature in schema.features}
        own = _own_words(schema.features, column, outcome if isinstance(outcome, str) else None)
        self.glossary = glossary.matched(levels, reference.model.classes).over(own)

    def id_of(self, item: Any, row: Row) -> Any:
        """None where the row has no identifier."""
        label: Any = None
        names = self._index_names
        if isinstance(item, Indexed):
            label, names = item.label, item.names
        elif isinstance(item, pd.DataFrame) and len(item) == 1:
            label, names = item.index[0], tuple(item.index.names)
        elif isinstance(item, pd.Series):
            label = item.name
        if self._column is None:
            return _tidy(label)
        if self._column in row:
            return _tidy(row[self._column])
        if self._column in names:
            if len(names) > 1 and isinstance(label, tuple):
                label = label[names.index(self._column)]
            return _tidy(label)
        if self._is_known:
            return None
        raise InputError(
            f"The row has no column {self._column!r} to take its id from. "
            f"{suggest(self._column, row)}"
        )

    def id_of_failed(self, item: Any, original: Any) -> Any:
        try:
            return self.id_of(item, original if isinstance(original, dict) else {})
        except InputError:
            return None

    def named(self, result: Result, identifier: Any) -> Result:
        return self.glossary.applied(result, id=identifier, provenance=dated(**self.sources))


def _kind_of(model: Any) -> str:
    """A pipeline goes by its last step."""
    return name_of(model.steps[-1][1] if isinstance(model, Pipeline) else model)


def _tidy(label: Any) -> Any:
    label = plain(label)
    # A row of numbers taken from a DataFrame has its integers turned into floats.
    is_whole = isinstance(label, float) and label.is_integer()
    return None if is_missing(label) else int(label) if is_whole else label


def _own_words(features: list[Feature], column: Any, outcome: str | None) -> Glossary:
    """What the data itself says about wording: codes, the levels of dummies, the labels' name."""
    coded = [feature.name for feature in features if _is_coded(feature)]
    coded += [] if column is None else [column]
    columns: dict[str, dict[str, Any]] = {key_of(name): {"coded": True} for name in coded}
    columns |= {key_of(f.name): {"levels": _level_names(f)} for f in features if f.one_hot}
    for feature in features:
        if feature.kind == "number" and feature.special:
            names = {key_of(code): f"code {code:.12g}" for code in feature.special}
            columns.setdefault(key_of(feature.name), {})["levels"] = names
    return Glossary(columns=columns, outcome=outcome)


def _level_names(group: Feature) -> dict[str, str]:
    """With no dummy set, a row has the level that was dropped, whose name the data lacks."""
    names = {key_of(column): str(group.level_name(column)) for column in group.columns}
    known = [name for name in names.values() if name not in _NO_LEVEL]
    is_short = 0 < len(known) <= _MOST_LISTED
    other = f"something other than {listed(known, 'or')}" if is_short else "the remaining kind"
    missing = {key: "(missing)" for key, name in names.items() if name in _NO_LEVEL}
    return names | missing | {key_of(None): other}


def _is_coded(feature: Feature) -> bool:
    if any(guess.kind in ("identifier", "date") for guess in feature.guesses):
        return feature.kind == "number"
    return not feature.ordered and any(type(level) in (int, float) for level in feature.levels)
