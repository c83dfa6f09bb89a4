"""A linear model or a scorecard over the table's own features: an intercept and a term for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from butfor._tabular.arrays import Floats
from butfor._tabular.data.columns import Feature
from butfor._tabular.models.lineage import (
    Lineage,
    Preprocessing,
    UnreadableError,
    in_each_bin,
    usual_values,
    with_missing,
)
from butfor._tabular.models.links import Link, linked


@dataclass(frozen=True)
class Term:
    """What one feature adds to each sum. The last axis of all but `edges` is over the sums.

    A number x adds `slope * x + table[searchsorted(edges, x)]`, and a category `table[level]`.
    """

    slope: Floats
    edges: Floats
    """The last value of each of a number's bins but the last. Often there are none."""
    table: Floats
    """A line for each bin or level. NaN for a level that the data lacks."""
    missing: Floats
    """What a missing value adds. NaN if the data has none in this column."""
    is_number: bool

    def __call__(self, values: Floats) -> Floats:
        """A line for each value. NaN for a value that only its row knows."""
        is_missing = np.isnan(values)
        known = np.where(is_missing, 0.0, values)
        added: Floats
        if self.is_number:
            added = known[:, None] * self.slope + self.table[self.edges.searchsorted(known)]
        else:
            added = self._by_level[known.astype(np.intp)]
        return np.where(is_missing[:, None], self.missing, added)

    @cached_property
    def _by_level(self) -> Floats:
        """The code of a row's own value is -1, which finds a line of NaN."""
        return np.vstack([self.table, self.slope * np.nan])


@dataclass(frozen=True)
class Additive:
    """Two classes have one sum, which favours the second; more have one each; a regressor one."""

    intercept: Floats
    link: Link
    """"logistic", "softmax", "sign" (labels only), "identity" or "exp"."""
    terms: tuple[Term | None, ...]
    """By feature. None for one that the model does not read."""
    least: Mapping[int, float] = field(default_factory=dict)
    """By feature, a number below which its term does not hold."""

    def contributions(self, points: Floats) -> Floats:
        """By point, feature and sum."""
        added = np.zeros((*points.shape, len(self.intercept)))
        for position, term in enumerate(self.terms):
            if term is not None:
                added[:, position] = term(points[:, position])
        return added

    def sums(self, points: Floats) -> Floats:
        """With the intercept."""
        return np.asarray(self.intercept + self.contributions(points).sum(axis=1))

    def outputs(self, points: Floats) -> Floats:
        return linked(self.link, self.sums(points))


def terms_of(weights: Floats, steps: Preprocessing) -> tuple[Term | None, ...]:
    """The terms of a linear estimator, whose `weights` have a line for each column that it sees."""
    used = np.flatnonzero(weights.any(axis=1))
    if any(steps.lineage(column).source is None for column in used.tolist()):
        raise UnreadableError("a step of its preprocessing is not understood")
    features, columns_of = steps.schema.features, dict[int, list[int]]()
    for column, position in zip(used.tolist(), steps.sources(used).tolist(), strict=True):
        columns_of.setdefault(position, []).append(column)
    lineages = {at: [steps.lineage(c) for c in columns] for at, columns in columns_of.items()}
    edges = {at: sorted({e for each in lineages[at] for e in each.edges}) for at in lineages}
    probes = {at: _probes(features[at], lineages[at], edges[at]) for at in lineages}
    seen = steps.together(probes)
    terms: list[Term | None] = [None] * len(features)
    for at, columns in columns_of.items():
        block = seen[: len(probes[at]), columns]
        terms[at] = _term(features[at], lineages[at], edges[at], block, weights[columns])
    return tuple(terms)


def _probes(feature: Feature, lineages: list[Lineage], edges: list[float]) -> Floats:
    is_number = feature.kind == "number"
    if feature.kind == "carried" or (
        is_number and any(each.shape not in ("linear", "binned") for each in lineages)
    ):
        raise UnreadableError(f"it is not linear in {feature.name!r}")
    values = in_each_bin(edges, feature) if is_number else usual_values(feature)
    return with_missing(feature, values)


def _term(
    feature: Feature, lineages: list[Lineage], edges: list[float], seen: Floats, weights: Floats
) -> Term:
    """`seen` is the feature's columns at its probes."""
    added, slope = seen @ weights, np.zeros(weights.shape[1])
    missing = added[-1] if feature.has_missing else slope * np.nan
    if feature.kind == "category":
        table = np.full((len(feature.levels), len(slope)), np.nan)
        table[feature.seen] = added[: feature.seen.sum()]
        return Term(slope, np.zeros(0), table, missing, is_number=False)
    ends = np.array([feature.low, feature.low + feature.span])
    for lineage, weight in zip(lineages, weights, strict=True):
        if lineage.shape == "linear":
            slope = slope + weight * np.diff(lineage(ends)) / feature.span
    inside = in_each_bin(edges, feature)
    table = added[: len(inside)] - np.outer(inside, slope)
    return Term(slope, np.array(edges), table, missing, is_number=True)
