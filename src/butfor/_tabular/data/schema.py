"""The two forms of a row: as the model knows it, and as a point of floats to search with."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from butfor._core.errors import InputError, suggest
from butfor._core.plain import is_missing
from butfor._tabular.arrays import Floats, Ints, differs
from butfor._tabular.data.columns import OWN, Feature, carried, describe, describe_group
from butfor._tabular.data.declared import Declared
from butfor._tabular.data.dummies import group_name, is_binary, likely_groups, loose_groups
from butfor._tabular.data.guesses import Guess, some
from butfor._tabular.data.inputs import MatchedRow, Row
from butfor._tabular.data.spelling import Spellings, says_missing


class Schema:
    """The features of the reference data, and the conversions between rows, points and frames."""

    def __init__(
        self,
        data: pd.DataFrame,
        sample: pd.DataFrame,
        declared: Declared,
        *,
        unread: Collection[Any] = (),
    ) -> None:
        """`unread` columns are unknown to the model."""
        self.columns = data.columns.tolist()
        self.dtypes = dict(data.dtypes)
        self.unread = set(unread)
        self.features = features = list(_features(data, sample, declared, self.unread))
        self.guesses = [guess for feature in features for guess in feature.guesses]
        self.guesses += [] if declared.literal else _loose(features, sample)
        self.is_number = np.array([feature.kind == "number" for feature in features])
        self.span = np.array([feature.span for feature in features])
        self.unit = np.array([feature.unit for feature in features])
        self.multiple = np.array([feature.multiple for feature in features])
        self.size = max(1, sum(feature.kind != "carried" for feature in features))
        """What the Gower distance averages over."""
        self._widest = np.where(self.is_number, np.inf, 1.0)
        self._codes = [{level: code for code, level in enumerate(f.levels)} for f in features]
        self._cells = {
            f.name: _level_cells(f, sample[f.name])
            for f in features
            if f.kind == "category" and not f.one_hot
        }
        self._positions = {c: i for i, f in enumerate(features) for c in (f.name, *f.columns)}
        self._spellings = {
            position: Spellings(f.levels[place] for place in f.usual)
            for position, f in enumerate(features)
            if f.kind == "category" and not f.one_hot
        }
        self.special = _padded([f.special if f.kind == "number" else () for f in features])

    def position(self, name: Any) -> int:
        """The feature that holds this column, or the group of this name."""
        if name not in self._positions:
            raise InputError(
                f"Column {name!r} is not in the data. {suggest(name, self._positions)}"
            )
        return self._positions[name]

    def has_level(self, name: Any, value: Any) -> bool:
        return name in self._positions and value in self._codes[self._positions[name]]

    def quantities(self, values: Floats, feature: Ints | slice | int = slice(None)) -> Floats:
        """Points, or values of `feature`, with NaN in place of each number's special codes."""
        for codes in self.special:
            values = np.where(values == codes[feature], np.nan, values)
        return values

    def apart(self, left: Floats, right: Floats, feature: Ints | slice = slice(None)) -> Floats:
        """The Gower distance by feature. A missing value or special code is 1 from any other."""
        moved = np.abs(self.quantities(left, feature) - self.quantities(right, feature))
        apart = np.minimum(moved / self.span[feature], self._widest[feature])
        unknown = np.isnan(apart)
        return np.where(unknown, differs(left, right), apart) if unknown.any() else apart

    def distance(self, left: Floats, right: Floats) -> Floats:
        return np.asarray(self.apart(left, right).sum(axis=-1) / self.size)

    def matched(self, row: Row) -> Row:
        """The row, with the data's spelling of any level that it spells in another way."""
        levels = {}
        for position, spellings in self._spellings.items():
            feature = self.features[position]
            value = row.get(feature.name)
            if not types.is_hashable(value) or is_missing(value) or value in self._codes[position]:
                continue
            if (level := spellings.find(value)) is not None:
                levels[feature.name] = level
            elif feature.has_missing and says_missing(value):
                levels[feature.name] = np.nan
        return MatchedRow(row, levels) if levels else row

    def encode(self, rows: Sequence[Row]) -> Floats:
        """Rows as points. Raises InputError for a missing column or a value of the wrong kind."""
        for row in rows:
            self._check_columns(row)
        columns = [[self._code(i, row) for row in rows] for i in range(len(self.features))]
        return np.ascontiguousarray(np.array(columns, dtype=float).T)

    def _check_columns(self, row: Row) -> None:
        for name in self.columns:
            if name not in row and name not in self.unread:
                others = [str(key) for key in row if key not in self._positions]
                hint = suggest(name, others) if others else ""
                hint = hint if hint.startswith("Did") else "Give a value for each column."
                raise InputError(f"The row has no column {name!r}. {hint}")

    def _code(self, position: int, row: Row) -> float:
        feature = self.features[position]
        if feature.kind == "carried":
            return OWN
        if feature.one_hot:
            return self._codes[position].get(_set_column(feature, row), OWN)
        value = row[feature.name]
        if is_missing(value):
            return np.nan
        if feature.kind == "category" and types.is_hashable(value):
            return self._codes[position].get(value, OWN)
        if not isinstance(value, int | float | Decimal) or not abs(float(value)) < 1e300:
            wanted = "a finite number" if feature.kind == "number" else "a single value"
            raise InputError(f"Column {feature.name!r} needs {wanted}, not {value!r}.")
        return float(value)

    def encode_frame(self, frame: pd.DataFrame) -> Floats:
        """Reference rows as points."""
        points = np.full((len(frame), len(self.features)), OWN)
        for position, feature in enumerate(self.features):
            if feature.one_hot:
                block = frame[list(feature.columns)].to_numpy(dtype=bool)
                points[:, position] = np.where(block.any(1), block.argmax(1), block.shape[1])
            elif feature.kind == "number":
                values = frame[feature.name].to_numpy(dtype=float, na_value=np.nan)
                points[:, position] = np.where(np.isfinite(values), values, np.nan)
            elif feature.kind == "category":
                codes, found = pd.factorize(frame[feature.name])
                lookup = [self._codes[position].get(level, np.nan) for level in found]
                points[:, position] = np.array([*lookup, np.nan])[codes]
        return points

    def frame(self, points: Floats, rows: Sequence[Row], owner: Ints) -> pd.DataFrame:
        """Points with the data's columns, dtypes and levels. `rows[owner]` supply OWN values."""
        cells = dict(self._all_cells(points, rows, owner))
        # Left to itself, pandas would read a column of objects as text.
        columns = {
            name: pd.Series(values, dtype=object) if values.dtype == object else values
            for name in self.columns
            for values in [cells[name]]
        }
        return pd.DataFrame(columns, copy=False)

    def _all_cells(
        self, points: Floats, rows: Sequence[Row], owner: Ints
    ) -> Iterator[tuple[Any, Any]]:
        for feature, values in zip(self.features, points.T, strict=True):
            name = feature.name
            if feature.one_hot:
                is_own = values == OWN
                for code, column in enumerate(feature.columns):
                    flags = (values == code).astype(float)
                    if is_own.any():
                        given = np.array([row[column] for row in rows], dtype=float)
                        flags = np.where(is_own, given[owner], flags)
                    yield column, _flag_cells(flags, self.dtypes[column])
            elif feature.kind == "number":
                yield name, _cast(values, self.dtypes[name])
            elif feature.kind == "carried":
                yield (
                    name,
                    typed_cells([row.get(name) for row in rows], self.dtypes[name]).take(owner),
                )
            else:
                cells = self._cells[name]
                codes = np.where(np.isnan(values), len(feature.levels), values).astype(np.intp)
                if (codes == OWN).any() or codes.max(initial=0) >= len(cells):
                    own = [row[name] for row in rows]
                    cells = typed_cells([*feature.levels, *own], self.dtypes[name])
                    known = (codes >= 0) & (codes < len(feature.levels))
                    codes = np.where(known, codes, len(feature.levels) + owner)
                yield name, cells.take(codes)

    def value(self, position: int, code: float) -> Any:
        """One coordinate of a point as the user would write it."""
        feature = self.features[position]
        if feature.kind == "category":
            return feature.levels[int(code)]
        whole = feature.unit == 1 and not types.is_float_dtype(self.dtypes[feature.name])
        return int(code) if whole and code.is_integer() else code

    def current(self, position: int, row: Row) -> Any:
        """A feature's value in a row; for a one-hot group, the column that is set."""
        feature = self.features[position]
        return _set_column(feature, row) if feature.one_hot else row[feature.name]

    def assign(self, position: int, row: Row, value: Any) -> None:
        """Put a feature's new value into a row."""
        feature = self.features[position]
        if feature.one_hot:
            for column in feature.columns:
                kind = float if row[column] is None else type(row[column])
                row[column] = kind(column == value)
        else:
            row[feature.name] = value


def _features(
    data: pd.DataFrame, sample: pd.DataFrame, declared: Declared, unread: Collection[Any]
) -> Iterator[Feature]:
    grouped = [column for group in declared.groups.values() for column in group]
    for name in grouped:
        if name not in data.columns:
            raise InputError(f"Column {name!r} is not in the data. {suggest(name, data.columns)}")
    skipped = {*grouped, *unread, *declared.special, *declared.ordered}
    groups = {**({} if declared.literal else likely_groups(data, skipped)), **declared.groups}
    group_of = {column: name for name, group in groups.items() for column in group}
    for name in data.columns:
        if name in group_of:
            members = list(groups[group_of[name]])
            if name == members[0]:
                yield describe_group(group_of[name], data[members], declared)
        elif name == declared.identifier:
            yield replace(carried(name, "identifier"), guesses=())
        elif name in unread:
            yield carried(name, "unread")
        else:
            yield describe(data[name], sample[name], declared)


def _loose(features: list[Feature], sample: pd.DataFrame) -> list[Guess]:
    """Dummies that cannot change as one category. Those that can are in a group already."""
    flags = [
        f.name
        for f in features
        if (len(f.levels) == 2 if f.kind == "category" else (f.low, f.high, f.unit) == (0, 1, 1))
        and not (f.one_hot or f.frozen or is_binary(sample[f.name]))
    ]
    return [Guess("loose", group_name(g), some(g, 4)) for g in loose_groups(sample, flags)]


def _padded(codes: list[tuple[float, ...]]) -> Floats:
    """Each feature's first code, then each one's second, and so on; NaN where it has no more."""
    lines = list(zip_longest(*codes, fillvalue=np.nan))
    return np.array(lines, dtype=float).reshape(-1, len(codes))


def _set_column(group: Feature, row: Row) -> Any:
    values = [row[column] for column in group.columns]
    if any(value not in (0, 1) for value in values) or sum(values) > 1:
        if group.is_guessed_group and all(isinstance(v, int | float | None) for v in values):
            # The guess was about the data, and does not make this row wrong.
            return " + ".join(str(column) for column in group.columns if row[column] != 0)
        raise InputError(
            f"The one-hot group {group.name!r} holds {values}. At most one may be 1, the rest 0."
        )
    return group.columns[values.index(1)] if 1 in values else None


def _level_cells(feature: Feature, sample: pd.Series) -> Any:
    """The levels in the column's dtype, then its own missing value: None and NaN can differ."""
    missing = [next(iter(sample[sample.isna()]), np.nan)] if feature.has_missing else []
    return typed_cells([*feature.levels, *missing], sample.dtype)


def typed_cells(values: list[Any], dtype: Any) -> Any:
    """The values in a column's dtype, which is widened rather than lose any of them."""
    if isinstance(dtype, pd.CategoricalDtype):
        new = [v for v in values if not pd.isna(v) and v not in dtype.categories]
        dtype = pd.CategoricalDtype([*dtype.categories, *dict.fromkeys(new)], dtype.ordered)
    plain = pd.Series(values, dtype=object)
    try:
        typed = plain.astype(dtype)
        if types.is_numeric_dtype(dtype) and not types.is_float_dtype(dtype):
            lossless = (typed.isna() == plain.isna()) & (plain.isna() | (typed == plain))
            typed = typed if lossless.all() else plain.infer_objects()
    except (ValueError, TypeError, OverflowError):
        typed = plain.infer_objects()
    return typed.to_numpy() if isinstance(typed.dtype, np.dtype) else typed.array


def _flag_cells(flags: Floats, dtype: Any) -> Any:
    if not isinstance(dtype, pd.CategoricalDtype):
        return _cast(flags, dtype)
    return typed_cells(_cast(flags, dtype.categories.dtype).tolist(), dtype)


def _cast(values: Floats, dtype: Any) -> Any:
    """Numbers in a column's dtype. They stay floats if it cannot hold one, such as NaN."""
    if not isinstance(dtype, np.dtype):
        try:
            return pd.array(values).astype(dtype)
        except (ValueError, TypeError, OverflowError):
            return values.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        typed = values.astype(dtype)
    return typed if dtype.kind in "fO" or (typed == values).all() else values.copy()
