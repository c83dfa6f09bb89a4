"""Copies of a model's trees or terms, used once they are shown to equal the model."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from butfor._core.errors import first_line
from butfor._tabular.arrays import Floats
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.additive import Additive, terms_of
from butfor._tabular.models.families import Adapter, adapter_for
from butfor._tabular.models.families.steps import trace
from butfor._tabular.models.lineage import (
    Preprocessing,
    UnreadableError,
    usual_values,
    varied,
    with_missing,
)
from butfor._tabular.models.links import Link
from butfor._tabular.models.model import Model
from butfor._tabular.models.trees.forest import Forest, compile_trees

_CLASS_LINKS: tuple[Link, ...] = ("share", "shares", "logistic", "softmax")
_REGRESSION_LINKS: tuple[Link, ...] = ("identity", "exp")

_TOLERANCE = 1e-5
"""How far the copy's outputs may be off: XGBoost adds its leaves in single precision."""

_ALIKE = 1e-3
"""Where a booster's sums differ by less on the probe rows, a wrong link would fit them too."""


@dataclass(frozen=True)
class ModelReader:
    model: Model
    schema: Schema
    points: Floats
    """The model's probe rows."""
    frame_of: Callable[[Floats], pd.DataFrame]

    def forest(self) -> Forest | None:
        """The model's trees; None if it has none. Raises UnreadableError if they cannot serve."""
        if not self.model.adapter.has_trees:
            return None
        with _reading():
            if self.model.label is not None:
                raise UnreadableError("it gives several labels at once")
            steps, estimator = self._parts()
            ensemble = estimator.trees()
            if ensemble is None:
                return None
            if not self.model.follows_probabilities:
                raise UnreadableError("its predict is not its likeliest class")
            if ensemble.sparse_zero_is_missing and sparse.issparse(self._seen(steps, self.points)):
                if estimator.missing_code:
                    raise UnreadableError("it has both sparse columns and missing=")
                ensemble = replace(ensemble, missing=(0.0, 0.0))
            forest = compile_trees(ensemble, self._preprocessing(steps, estimator))
        wanted, sums = self.model.probe_outputs, forest.sums(self.points)
        scale = 1 if self.model.classes else np.abs(sums).max()
        if not forest.averaged and np.ptp(sums, axis=0).max() <= _ALIKE * scale:
            raise UnreadableError("the reference rows are too alike to check a copy of its trees")
        for link in _CLASS_LINKS if self.model.classes else _REGRESSION_LINKS:
            with np.errstate(all="ignore"):
                offset = np.zeros(1) if forest.averaged else _offset(link, wanted, sums)
                if self._agrees(fitted := replace(forest, link=link, offset=offset)):
                    return fitted
        raise UnreadableError("a copy of its trees does not give its outputs")

    def additive(self) -> Additive | None:
        """The model's terms; None unless it is linear, behind steps that are all understood."""
        steps, last = self.model.adapter.unwrapped()
        try:
            with _reading():
                linear = (estimator := adapter_for(last)).coefficients()
                if linear is None or not self.model.follows_probabilities:
                    return None
                preprocessing = self._preprocessing(steps, estimator)
                terms = terms_of(linear.weights, preprocessing)
        except UnreadableError:
            return None
        additive = Additive(linear.intercept, linear.link, terms, preprocessing.least)
        return additive if self._agrees(additive) else None

    def _parts(self) -> tuple[list[Any], Adapter]:
        """The steps, and the estimator's adapter, which has been shown every level."""
        steps, estimator = self.model.adapter.unwrapped()
        features = self.schema.features
        levels = {i: usual_values(f) for i, f in enumerate(features) if f.kind == "category"}
        levels = {i: with_missing(features[i], values) for i, values in levels.items()}
        seen = self._seen(steps, np.vstack([self.points, varied(self.points[0], levels)]))
        return steps, adapter_for(estimator, None if sparse.issparse(seen) else pd.DataFrame(seen))

    def _seen(self, steps: list[Any], points: Floats) -> Any:
        """The points as the estimator is given them."""
        table = self.model.prepared(self.frame_of(points))
        for step in steps:
            table = step.transform(table)
        return table

    def _preprocessing(self, steps: list[Any], estimator: Adapter) -> Preprocessing:
        def transform(points: Floats) -> Floats:
            return estimator.matrix(self._seen(steps, points))

        base = self.points[:1]
        lineages = trace(steps, self.model.ordered(self.frame_of(base)))
        if lineages is not None and len(lineages) != transform(base).shape[1]:
            lineages = None
        return Preprocessing(self.schema, transform, base[0], lineages).with_edges_checked()

    def _agrees(self, copy: Forest | Additive) -> bool:
        outputs, wanted = copy.outputs(self.points), self.model.probe_outputs
        tolerance = _TOLERANCE * (1 if self.model.classes else np.abs(wanted).max())
        if outputs.shape != wanted.shape:
            return False
        return bool(np.abs(outputs - wanted)[self.model.probe_usable].max() <= tolerance)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # Other versions store their models in other ways. The general path needs none of this.
        raise UnreadableError(f"reading it failed with {first_line(error)}") from error


def _offset(link: Link, wanted: Floats, sums: Floats) -> Floats:
    """Each library stores its starting score in its own way, so we solve for it instead."""
    # Single precision says most about the log-odds where no probability is near 0 or 1.
    row = int(wanted.min(axis=1).argmax())
    if link == "logistic":
        return np.asarray(special.logit(wanted[row, -1:]) - sums[row])
    raw = np.log(wanted[row]) if link in ("softmax", "exp") else wanted[row]
    return np.asarray(raw[-sums.shape[1] :] - sums[row])
