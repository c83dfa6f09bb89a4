"""A request's rows and limits as the library takes them. Each refusal names its field."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from pandas.api import types

from butfor._core.errors import InputError, ModelError, suggest
from butfor._core.plain import is_missing
from butfor._tabular import Constraints
from butfor._tabular.arrays import Floats
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.inputs import Row
from butfor._tabular.live.model import LiveModel
from butfor._web.guards import RefusalError
from butfor._web.table.messages import MOST_CURVE_VALUES, Limits, RowRequest

_SAFE_IN_JAVASCRIPT = 2**53


class Reader:
    def __init__(self, live: LiveModel) -> None:
        self._live, self._schema = live, live.schema
        self._features = {str(feature.name): feature for feature in live.schema.features}
        self._names = {str(name): name for name in (*live.schema.columns, live.id_column)}
        self._names |= {key: feature.name for key, feature in self._features.items()}
        self._identifiers = [
            feature.name
            for feature in live.schema.features
            if feature.kind == "carried"
            and types.is_integer_dtype(live.schema.dtypes[feature.name])
        ]

    def rows(self, request: RowRequest) -> tuple[Row, Row]:
        """The row as it came, and with its changes."""
        given = {self._names.get(key, key): value for key, value in request.row.items()}
        for name in self._identifiers:  # JavaScript holds a long one only as text.
            if isinstance(text := given.get(name), str) and re.fullmatch(r"-?[1-9]\d{15,19}", text):
                given[name] = int(text) if abs(int(text)) > _SAFE_IN_JAVASCRIPT else text
        if self._live.id_column in self._schema.columns:
            given.setdefault(self._live.id_column, None)
        with self.blaming("row"):
            start = self._live.read(given)
            if request.changes:
                self._schema.encode([start])
        changes = {}
        for key, value in request.changes.items():
            feature = self._feature(key, "changes")
            with self.blaming("changes"):
                is_group = feature.one_hot
                changes[feature.name] = (
                    feature.levels[_place(feature, value)] if is_group else value
                )
        with self.blaming("changes" if changes else "row"):
            row = self._live.changed(start, changes)
            self._schema.encode([row])
        return start, row

    def limits(self, limits: Limits | None, row: Row) -> Constraints | None:
        """None where there are none, so that the result is the library's to the letter."""
        stated: dict[str, Any] = {}
        for rule, given in limits or ():
            place = f"constraints.{rule}"
            if isinstance(given, list):
                given = [self._name(key, place) for key in given]
            elif isinstance(given, dict):
                given = {self._name(key, place): value for key, value in given.items()}
            stated |= {rule: given} if given else {}
        for key in limits.ranges if limits else ():
            if key in self._features and self._features[key].kind != "number":
                way_out = f"Column {key!r} holds no numbers. List its values in allowed."
                raise RefusalError(422, f"constraints.ranges.{key}", way_out)
        if not stated:
            return None
        with self.blaming("constraints"):
            rules = Constraints(**stated)
            self._live.compiled(row, rules)
        return rules

    def sweeps(self, curves: Mapping[str, list[Any]]) -> dict[int, Floats]:
        if sum(map(len, curves.values())) > MOST_CURVE_VALUES:
            raise RefusalError(422, "curves", f"Ask for at most {MOST_CURVE_VALUES:,} values.")
        sweeps = {}
        for key, values in curves.items():
            feature = self._feature(key, "curves")
            with self.blaming("curves"):
                if feature.kind == "category":
                    values = [_place(feature, value) for value in values]
                elif feature.kind != "number" or not all(map(_is_number, values)):
                    raise InputError(f"A curve of {feature.name!r} needs a list of numbers.")
            sweeps[self._schema.position(feature.name)] = np.array(values, float)
        return sweeps

    def _name(self, key: str, place: str) -> Any:
        if key not in self._features and key not in map(str, self._schema.columns):
            self._feature(key, place)
        return self._names[key]

    def _feature(self, key: str, place: str) -> Feature:
        if key not in self._features:
            hint = suggest(key[:100], self._features)
            raise RefusalError(422, f"{place}.{key}", f"Column {key!r} is not in the data. {hint}")
        return self._features[key]

    @contextmanager
    def blaming(self, place: str) -> Iterator[None]:
        """An InputError inside is the fault of `place`, and of the first column that it quotes."""
        try:
            yield
        except InputError as error:
            text = str(error)
            quoted = [(at, key) for key, n in self._names.items() if (at := _at(n, text)) >= 0]
            field = f"{place}.{min(quoted)[1]}" if quoted else place
            raise RefusalError(422, field, text) from error

    @contextmanager
    def asking(self, request: RowRequest, row: Row) -> Iterator[None]:
        """If the model fails only on a value that the data never holds, that value is at fault."""
        try:
            with self.blaming("row"):
                yield
        except ModelError as error:
            if (name := self._culprit(row)) is None:
                raise
            value = self._schema.current(self._schema.position(name), row)
            what = "is missing" if is_missing(value) else f"holds {value!r}"
            raise RefusalError(
                422,
                f"{'changes' if str(name) in request.changes else 'row'}.{name}",
                f"Column {name!r} {what}, as in no reference row, and the model does not accept "
                f"that. {error}",
            ) from error

    def _culprit(self, row: Row) -> Any:
        schema, usual = self._schema, self._live.reference.row(0)
        point = schema.encode([row])[0]
        odd = [f for f, value in zip(schema.features, point, strict=True) if _is_odd(f, value)]
        tame = row | {column: usual[column] for feature in odd for column in feature.columns}
        if not odd or not self._is_scored(tame) or self._is_scored(row):
            return None
        alone = (tame | {column: row.get(column) for column in f.columns} for f in odd)
        return next(
            (f.name for f, r in zip(odd, alone, strict=True) if not self._is_scored(r)), None
        )

    def _is_scored(self, row: Row) -> bool:
        try:
            self._live.standings([row])
        except ModelError:
            return False
        return True


def _at(name: Any, text: str) -> int:
    """Where a message quotes a column. A column that is a number cannot be told from a value."""
    return text.find(repr(name) if isinstance(name, str) else f"olumn {name!r} ")


def _is_odd(feature: Feature, value: float) -> bool:
    if feature.kind == "number":
        return not feature.low <= value <= feature.high
    return not value >= 0


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and value == value


def _place(feature: Feature, value: Any) -> int:
    return feature.places(value)[0] if value not in feature.levels else feature.levels.index(value)


def for_javascript(value: Any) -> Any:
    is_long = isinstance(value, int) and abs(value) > _SAFE_IN_JAVASCRIPT
    return str(value) if is_long else value
