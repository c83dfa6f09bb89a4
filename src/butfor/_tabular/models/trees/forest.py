"""A tree ensemble that we evaluate ourselves, once it is shown to equal the user's model."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy import sparse, special

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.model import Model
from butfor._tabular.models.trees import kernels
from butfor._tabular.models.trees.ensemble import Ensemble, read
from butfor._tabular.models.trees.pullback import Nodes, UnreadableError, pull_back

Link = Literal["share", "shares", "logistic", "softmax", "identity", "exp"]
"""How the sum of the leaves becomes the output. "share" is the second of two probabilities."""

_MOST_READINGS = 2**17
"""Points go through the trees in blocks whose readings fit in the cache."""


@dataclass(frozen=True)
class Forest:
    schema: Schema
    trees: Nodes
    link: Link
    offset: Floats
    averaged: bool

    @property
    def is_bagged(self) -> bool:
        """Whether its trees are themselves refits, so that their vote foretells retraining."""
        return self.averaged and len(self.trees.roots) >= 10

    def outputs(self, points: Floats) -> Floats:
        return self._linked(self.sums(points))

    def sums(self, points: Floats) -> Floats:
        trees, sums = self.trees, np.zeros((len(points), self.trees.leaves.shape[1]))
        size = max(1, _MOST_READINGS // len(trees.test_start))
        for start in range(0, len(points), size):
            read, at = (
                self.readings(points[start : start + size]),
                np.empty(kernels.ABREAST, np.uint32),
            )
            kernels.add_up(trees.nodes, trees.roots, trees.leaves, read, at, sums[start:])
        return sums

    def sweep(self, points: Floats, point: Ints, feature: Ints, values: Floats) -> Floats:
        """The outputs with `feature[i]` of `points[point[i]]` set to each of `values[i]`.

        Lanes are sorted by point and feature, and their values rise, with NaN padding the end.
        """
        first_lane = np.full(points.shape, -1, np.int64)
        first_lane[point[::-1], feature[::-1]] = np.arange(len(point))[::-1]
        full = (1 << (values == values).sum(axis=1)) - 1
        start = np.searchsorted(point, np.arange(len(points) + 1))
        # Each pending branch holds at least one value of its own.
        depth = int(np.diff(start).max(initial=0)) * values.shape[1] + 2
        trees, outputs = self.trees, self.trees.leaves.shape[1]
        shifts, sums = np.zeros((*values.shape, outputs)), np.zeros((len(points), outputs))
        kernels.sweep(
            (trees.nodes, trees.roots, trees.leaves, trees.test_start, trees.readings),
            self.readings(points),
            (start, first_lane, feature.astype(np.int64), np.ascontiguousarray(values), full),
            (full.copy(), np.empty((depth, 3), np.int64)),
            sums,
            shifts,
        )
        return self._linked((sums[point, None] + shifts).reshape(-1, outputs))

    def readings(self, points: Floats) -> Floats:
        """Each point's reading of each test."""
        trees, read = self.trees, np.empty((len(points), len(self.trees.test_start)))
        tests = trees.test_feature, trees.test_start, trees.readings
        kernels.read_tests(*tests, self._levels, np.ascontiguousarray(points), read)
        return read

    @cached_property
    def _levels(self) -> Ints:
        return np.array([len(feature.levels) for feature in self.schema.features])

    def cuts(self, position: int) -> Floats:
        """A number's split points, sorted."""
        if position not in self._cuts:
            nodes = self.trees.nodes
            self._cuts[position] = np.unique(nodes["cut"][nodes["feature"] == position])
        return self._cuts[position]

    @cached_property
    def _cuts(self) -> dict[int, Floats]:
        return {}

    def _linked(self, sums: Floats) -> Floats:
        sums = sums + self.offset
        if self.link in ("share", "logistic"):
            second = sums if self.link == "share" else special.expit(sums)
            # Rounding restores the ties that the order of addition has blurred.
            return np.hstack([1 - second, second]).round(12)
        if self.link in ("shares", "softmax"):
            return np.round(sums if self.link == "shares" else special.softmax(sums, axis=1), 12)
        return np.exp(sums) if self.link == "exp" else sums


def compile_estimator(
    ensemble: Ensemble, transform: Callable[[Floats], Floats], schema: Schema, base: Floats
) -> Forest:
    """The ensemble over points, taken as an average of class shares."""
    trees = pull_back(ensemble.trees, transform, schema, base)
    if trees.leaves.shape[1] == 2:
        trees = replace(trees, leaves=np.ascontiguousarray(trees.leaves[:, 1:]))
    link: Link = "share" if trees.leaves.shape[1] == 1 else "shares"
    return Forest(schema, trees, link, np.zeros(1), ensemble.averaged)


def compile_model(
    model: Model, schema: Schema, points: Floats, frame_of: Callable[[Floats], pd.DataFrame]
) -> Forest | None:
    """The model as a Forest, or None if it is not one. `points` are the model's probe rows."""
    if not model.follows_probabilities:
        return None
    steps, estimator = _unwrap(model.estimator)
    try:
        ensemble = read(estimator)
        if ensemble is None:
            return None
        if getattr(estimator, "_preprocessor", None) is not None:
            steps.append(estimator._preprocessor)

        def transform(probes: Floats) -> Floats:
            table = model.prepared(frame_of(probes))
            for step in steps:
                table = step.transform(table)
            return _as_matrix(table, ensemble.sparse_zero_is_gap)

        with warnings.catch_warnings(action="ignore"):
            forest = compile_estimator(ensemble, transform, schema, points[0])
        return _matched(forest, points, model)
    except (UnreadableError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # Other versions store their trees in other ways. The general path needs none of this.
        return None


def _unwrap(model: Any) -> tuple[list[Any], Any]:
    """A model's preprocessing steps, and its last estimator."""
    from sklearn.pipeline import Pipeline

    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Pipeline):
        return [], model
    inner, estimator = _unwrap(model.steps[-1][1])
    return [step for _, step in model.steps[:-1] if hasattr(step, "transform")] + inner, estimator


def _as_matrix(table: Any, sparse_zero_is_gap: bool) -> Floats:
    if sparse.issparse(table):
        dense = table.toarray().astype(float)
        return np.where(dense == 0, np.nan, dense) if sparse_zero_is_gap else np.asarray(dense)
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
    tolerance = 1e-5 * (1 if model.classes else np.abs(wanted).max())
    for link in get_args(Link)[:4] if model.classes else get_args(Link)[4:]:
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
