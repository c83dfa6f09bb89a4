"""A tree ensemble over the table's own features, which compiled code evaluates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.trees import kernels
from butfor._tabular.models.trees.ensemble import Ensemble
from butfor._tabular.models.trees.pullback import Nodes, pull_back

Link = Literal["share", "shares", "logistic", "softmax", "identity", "exp"]
"""How the sum of the leaves becomes the output. "share" is the second of two probabilities."""

_LEAST_VOTERS = 10
"""The vote of fewer trees is too coarse to say how refits would scatter."""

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
        return self.averaged and len(self.trees.roots) >= _LEAST_VOTERS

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

        Scans are sorted by point and feature, and their values rise, with NaN padding the end.
        """
        first_scan = np.full(points.shape, -1, np.int64)
        first_scan[point[::-1], feature[::-1]] = np.arange(len(point))[::-1]
        full = (1 << (values == values).sum(axis=1)) - 1
        start = np.searchsorted(point, np.arange(len(points) + 1))
        # Each pending branch holds at least one value of its own.
        depth = int(np.diff(start).max(initial=0)) * values.shape[1] + 2
        trees, outputs = self.trees, self.trees.leaves.shape[1]
        shifts, sums = np.zeros((*values.shape, outputs)), np.zeros((len(points), outputs))
        kernels.sweep(
            (trees.nodes, trees.roots, trees.leaves, trees.test_start, trees.readings),
            self.readings(points),
            (start, first_scan, feature.astype(np.int64), np.ascontiguousarray(values), full),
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
