"""Reading scikit-learn's preprocessing: which column of the table each output follows, and how.

A step is understood by its exact type, since a subclass may transform in another way.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn import impute, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import check_array

from butfor._tabular.models.lineage import Lineage, Operation

Columns = list[Lineage]

_RISING = (np.log, np.log1p, np.log2, np.log10, np.sqrt)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Categories as text, which an encoder can sort even with mixed kinds or missing values."""
    return table.astype(object).where(table.notna(), "").astype(str)


def trace(steps: Sequence[Any], table: pd.DataFrame) -> Columns | None:
    """The lineage of each column that the steps make of the table; None if not even their count."""
    return _through_all(steps, [_start(name, dtype) for name, dtype in table.dtypes.items()])


def _start(name: Any, dtype: Any) -> Lineage:
    dtype = getattr(dtype, "numpy_dtype", dtype)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
        return Lineage(name, "linear")
    rounds = dtype.kind == "f" and dtype.itemsize < 8
    return Lineage(name, "linear", (partial(np.asarray, dtype=dtype),) * rounds, dtype=dtype)


def _through_all(steps: Sequence[Any], columns: Columns | None) -> Columns | None:
    for step in steps:
        columns = None if columns is None else _through(step, columns)
    return columns


def _through(step: Any, columns: Columns) -> Columns | None:
    if step is None or isinstance(step, str):
        return [] if step == "drop" else columns
    if isinstance(step, SelectorMixin) and type(step).__module__.startswith("sklearn."):
        return [columns[i] for i in step.get_support(indices=True)]
    reader = _READERS.get(type(step))
    return None if reader is None else reader(step, columns)


def _column_transformer(step: Any, columns: Columns) -> Columns | None:
    made: Columns = []
    for name, part, _ in step.transformers_:
        place = step.output_indices_[name]
        if width := place.stop - place.start:
            found = _through(part, [columns[i] for i in step._transformer_to_input_indices[name]])
            made += found if found and len(found) == width else [Lineage()] * width
    return None if step.transformer_weights else made


def _union(step: Any, columns: Columns) -> Columns | None:
    parts = [_through(part, columns) for _, part in step.transformer_list]
    if step.transformer_weights or None in parts:
        return None
    return [column for part in parts for column in part or ()]


def _precision(columns: Columns) -> np.dtype[Any]:
    """What a step computes in."""
    is_single = np.result_type(*{column.dtype for column in columns}) == np.float32
    return np.dtype(np.float32 if is_single else float)


def _then(column: Lineage, dtype: Any, *operations: Operation, rising: bool = False) -> Lineage:
    """The column after arithmetic that is linear, or at least never falls."""
    if column.shape not in ("linear", "rising"):
        return replace(column, dtype=dtype)
    operations = (*column.operations, partial(np.asarray, dtype=dtype), *operations)
    shape = "rising" if rising else column.shape
    return Lineage(column.source, shape, operations, dtype=dtype, least=column.least)


def _arithmetic(columns: Columns, *terms: tuple[Any, Any]) -> Columns:
    """Each term is a NumPy function and its second argument for each column, or None to skip it."""
    dtype = _precision(columns)

    def operation(function: Any, argument: float) -> Operation:
        return lambda values: function(values, dtype.type(argument))

    return [
        _then(column, dtype, *(operation(f, each[i]) for f, each in terms if each is not None))
        for i, column in enumerate(columns)
    ]


def _standard(step: Any, columns: Columns) -> Columns:
    centre = step.mean_ if step.with_mean else None
    return _arithmetic(columns, (np.subtract, centre), (np.divide, step.scale_))


def _robust(step: Any, columns: Columns) -> Columns:
    return _arithmetic(columns, (np.subtract, step.center_), (np.divide, step.scale_))


def _min_max(step: Any, columns: Columns) -> Columns:
    scaled = _arithmetic(columns, (np.multiply, step.scale_), (np.add, step.min_))
    return _clipped(scaled, *step.feature_range) if step.clip else scaled


def _max_abs(step: Any, columns: Columns) -> Columns:
    scaled = _arithmetic(columns, (np.divide, step.scale_))
    return _clipped(scaled, -1, 1) if getattr(step, "clip", False) else scaled


def _clipped(columns: Columns, low: float, high: float) -> Columns:
    return [_then(c, c.dtype, lambda values: values.clip(low, high), rising=True) for c in columns]


def _other(column: Lineage) -> Lineage:
    """The column after any function of it alone."""
    shape: Literal["binned", "other"] = "binned" if column.shape == "binned" else "other"
    return replace(column, shape=shape, operations=(), dtype=np.dtype(float))


def _each_alone(step: Any, columns: Columns) -> Columns:
    return [_other(column) for column in columns]


def _binned(column: Lineage, lasts: Any) -> Lineage:
    """The column cut into bins, whose last values these are."""
    if column.shape not in ("linear", "rising"):
        return _other(column)
    edges = tuple(column.cuts(np.array(lasts, float)))
    return Lineage(column.source, "binned", edges=edges, least=column.least)


def _discretizer(step: Any, columns: Columns) -> Columns:
    dtype, made = step.dtype or _precision(columns), []
    for column, edges in zip(columns, step.bin_edges_, strict=True):
        column = _then(column, dtype) if dtype == np.float32 else column
        binned = _binned(column, np.nextafter(edges[1:-1].astype(float), -np.inf))
        made += [binned] * (1 if step.encode == "ordinal" else len(edges) - 1)
    return made


def _binarizer(step: Any, columns: Columns) -> Columns:
    return [_binned(column, [_precision(columns).type(step.threshold)]) for column in columns]


def _indicator(step: Any, columns: Columns) -> Columns:
    flags_nan = pd.isna(step.missing_values)
    return [_binned(columns[i], []) if flags_nan else _other(columns[i]) for i in step.features_]


def _imputer(step: Any, columns: Columns) -> Columns:
    """A known number passes as it is. What a missing one becomes is asked of the step itself."""
    is_kept = ~pd.isna(step.statistics_) | step.keep_empty_features
    kept = [column for column, keep in zip(columns, is_kept, strict=True) if keep]
    dtype = _precision(columns)
    filled = [replace(c, dtype=dtype) if pd.isna(step.missing_values) else _other(c) for c in kept]
    return filled + (_indicator(step.indicator_, columns) if step.add_indicator else [])


def _encoded(step: Any, columns: Columns, counts: Sequence[int]) -> Columns:
    made = [
        replace(
            _other(c),
            is_encoded=c.is_encoded or c.shape == "linear",
            levels=tuple(levels.tolist()) if c.shape == "linear" and not c.operations else c.levels,
        )
        for c, levels in zip(columns, step.categories_, strict=True)
    ]
    return [column for column, count in zip(made, counts, strict=True) for _ in range(count)]


def _one_hot_encoder(step: Any, columns: Columns) -> Columns:
    return _encoded(step, columns, step._n_features_outs)


def _target_encoder(step: Any, columns: Columns) -> Columns:
    return _encoded(step, columns, [len(step.encodings_) // len(columns)] * len(columns))


def _function(step: Any, columns: Columns) -> Columns | None:
    # Histogram boosting passes its numbers through `check_array`.
    if step.func is None or getattr(step.func, "func", None) is check_array:
        return columns
    if step.func is as_text:
        return _each_alone(step, columns)
    if step.kw_args or not any(step.func is function for function in _RISING):
        return None
    return [_rising(column, step.func) for column in columns]


def _rising(column: Lineage, function: Operation) -> Lineage:
    if column.shape in ("linear", "rising"):
        too_low = np.nextafter([-1.0 if function is np.log1p else 0.0], -np.inf)
        column = replace(column, least=np.nextafter(column.cuts(too_low)[0], np.inf))
    return _then(column, _precision([column]), function, rising=True)


_READERS: dict[type, Callable[[Any, Columns], Columns | None]] = {
    Pipeline: lambda step, columns: _through_all([part for _, part in step.steps], columns),
    ColumnTransformer: _column_transformer,
    FeatureUnion: _union,
    impute.SimpleImputer: _imputer,
    impute.MissingIndicator: _indicator,
    preprocessing.StandardScaler: _standard,
    preprocessing.RobustScaler: _robust,
    preprocessing.MinMaxScaler: _min_max,
    preprocessing.MaxAbsScaler: _max_abs,
    preprocessing.PowerTransformer: _each_alone,
    preprocessing.QuantileTransformer: _each_alone,
    preprocessing.FunctionTransformer: _function,
    preprocessing.KBinsDiscretizer: _discretizer,
    preprocessing.Binarizer: _binarizer,
    preprocessing.OrdinalEncoder: lambda step, columns: _encoded(step, columns, [1] * len(columns)),
    preprocessing.OneHotEncoder: _one_hot_encoder,
    preprocessing.TargetEncoder: _target_encoder,
}
