"""A tree ensemble over the table's own features, which compiled code evaluates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.lineage import Preprocessing
from butfor._tabular.models.links import Link, linked
from butfor._tabular.models.trees import sweeping, walking
from butfor._tabular.models.trees.ensemble import Ensemble
from butfor._tabular.models.trees.nodes import Nodes
from butfor._tabular.models.trees.pullback import pull_back

_LEAST_VOTERS = 10
"""The vote of fewer trees is too coarse to say how refits would scatter."""

_MOST_READINGS = 2**17
"""Points go through the trees in blocks whose readings fit in the cache."""

_MOST_SWEPT = 256
"""The scans of more points than this would not."""


@dataclass(frozen=True)
class Forest:
    schema: Schema
    trees: Nodes
    link: Link
    offset: Floats
    averaged: bool
    is_exact: bool = False
    """Whether a proof may rest on it: every step before the trees is understood, not probed, so
    each point reaches the model's own leaves. That holds for any number, for the levels that the
    data has, and for a missing value in a column where the data has one. The outputs may still be
    off by 1e-5, since XGBoost adds in single precision."""
    least: Mapping[int, float] = field(default_factory=dict)
    """By feature, a number below which it is not exact after all."""

    @property
    def is_bagged(self) -> bool:
        """Whether its trees are themselves refits, so that their vote foretells retraining."""
        return self.averaged and len(self.trees.roots) >= _LEAST_VOTERS

    def outputs(self, points: Floats) -> Floats:
        return self._linked(self.sums(points))

    def sums(self, points: Floats) -> Floats:
        sums = np.zeros((len(points), self.trees.leaves.shape[1]))
        size = max(1, _MOST_READINGS // len(self.trees.test_start))
        walks = np.empty(walking.ABREAST, walking.WALK)
        for start in range(0, len(points), size):
            read = self.readings(points[start : start + size])
            walking.add_up(self.trees.packed, read, walks, sums[start:])
        return sums

    def sweep(self, points: Floats, point: Ints, feature: Ints, values: Floats) -> Floats:
        """The outputs with `feature[i]` of `points[point[i]]` set to each of `values[i]`.

        Scans are sorted by point and feature, and their values rise, with NaN padding the end.
        """
        sums = np.empty((*values.shape, self.trees.leaves.shape[1]))
        size = max(1, min(_MOST_SWEPT, _MOST_READINGS // len(self.trees.test_start)))
        for start in range(0, len(points), size):
            part = slice(*point.searchsorted((start, start + size)))
            scans = point[part] - start, feature[part], values[part]
            read = self.readings(points[start : start + size])
            sweeping.sweep(self.trees.packed, read, *scans, sums[part])
        return self._linked(sums.reshape(-1, sums.shape[2]))

    def readings(self, points: Floats) -> Floats:
        """Each point's reading of each test, and last of the leaves' test."""
        trees, read = self.trees, np.empty((len(points), len(self.trees.test_start) + 1))
        tests = trees.test_feature, trees.test_start, trees.readings
        walking.read_tests(*tests, self._levels, np.ascontiguousarray(points), read)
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
        return linked(self.link, sums + self.offset)


def compile_trees(ensemble: Ensemble, steps: Preprocessing) -> Forest:
    """The ensemble over points, taken as an average of class shares."""
    trees, is_exact = pull_back(ensemble, steps)
    if trees.leaves.shape[1] == 2:
        first, second = np.hsplit(trees.leaves, 2)
        trees = replace(trees, leaves=second.copy() if ensemble.averaged else second - first)
    link: Link = "share" if trees.leaves.shape[1] == 1 else "shares"
    return Forest(steps.schema, trees, link, np.zeros(1), ensemble.averaged, is_exact, steps.least)


def compile_estimator(
    ensemble: Ensemble, transform: Callable[[Floats], Floats], schema: Schema, base: Floats
) -> Forest:
    """The same, behind a function from points to its columns. `base` is any real point."""
    return compile_trees(ensemble, Preprocessing(schema, transform, base))
