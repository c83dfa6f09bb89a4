"""The fast path: a copy of the model's trees, used once it is shown to equal the model."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from butfor._tabular.arrays import Floats
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.families import adapter_for
from butfor._tabular.models.model import Model
from butfor._tabular.models.trees.forest import Forest, Link, compile_estimator
from butfor._tabular.models.trees.pullback import UnreadableError

_CLASS_LINKS: tuple[Link, ...] = ("share", "shares", "logistic", "softmax")
_REGRESSION_LINKS: tuple[Link, ...] = ("identity", "exp")

_TOLERANCE = 1e-5
"""How far the copy's outputs may be off: XGBoost adds its leaves in single precision."""


def compile_model(
    model: Model, schema: Schema, points: Floats, frame_of: Callable[[Floats], pd.DataFrame]
) -> Forest | None:
    """The model as a Forest, or None if it is not one. `points` are the model's probe rows."""
    if not model.follows_probabilities:
        return None
    steps, estimator = adapter_for(model.estimator).unwrapped()
    try:
        ensemble = adapter_for(estimator).trees()
        if ensemble is None:
            return None

        def transform(probes: Floats) -> Floats:
            table = model.prepared(frame_of(probes))
            for step in steps:
                table = step.transform(table)
            return _as_matrix(table, ensemble.sparse_zero_is_missing)

        with warnings.catch_warnings(action="ignore"):
            forest = compile_estimator(ensemble, transform, schema, points[0])
        return _matched(forest, points, model)
    except (UnreadableError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # Other versions store their trees in other ways. The general path needs none of this.
        return None


def _as_matrix(table: Any, sparse_zero_is_missing: bool) -> Floats:
    if sparse.issparse(table):
        dense = table.toarray().astype(float)
        return np.where(dense == 0, np.nan, dense) if sparse_zero_is_missing else np.asarray(dense)
    if not isinstance(table, pd.DataFrame):
        return np.asarray(table, dtype=float)
    columns = [
        column.cat.codes.where(column.notna()) if column.dtype == "category" else column
        for _, column in table.items()
    ]
    return np.column_stack([c.to_numpy(dtype=float, na_value=np.nan) for c in columns])


def _matched(forest: Forest, points: Floats, model: Model) -> Forest | None:
    """The forest with the link and offset under which it gives the model's own outputs."""
    wanted, sums = model.probe_outputs, forest.sums(points)
    tolerance = _TOLERANCE * (1 if model.classes else np.abs(wanted).max())
    for link in _CLASS_LINKS if model.classes else _REGRESSION_LINKS:
        with np.errstate(all="ignore"):
            offset = np.zeros(1) if forest.averaged else _offset(link, wanted, sums)
            fitted = replace(forest, link=link, offset=offset)
            outputs = fitted.outputs(points)
        if outputs.shape == wanted.shape and np.abs(outputs - wanted).max() <= tolerance:
            return fitted
    return None


def _offset(link: Link, wanted: Floats, sums: Floats) -> Floats:
    """Each library stores its starting score in its own way, so we solve for it instead."""
    # Single precision says most about the log-odds where no probability is near 0 or 1.
    row = int(wanted.min(axis=1).argmax())
    if link == "logistic":
        return np.asarray(special.logit(wanted[row, -1:]) - sums[row])
    raw = np.log(wanted[row]) if link in ("softmax", "exp") else wanted[row]
    return np.asarray(raw[-sums.shape[1] :] - sums[row])
