"""Rewriting splits on a Pipeline's transformed columns as splits on the table's own features.

Steps that are understood give exact cuts. Any other step, the user's own included, is probed.
"""

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.data.columns import Feature, is_single_precision
from butfor._tabular.models.lineage import (
    FAR,
    Lineage,
    Preprocessing,
    UnreadableError,
    in_each_bin,
    usual_values,
    with_missing,
)
from butfor._tabular.models.trees.ensemble import Ensemble, Tree, single_precision_cut
from butfor._tabular.models.trees.nodes import Nodes, NodeWriter

_LINEAR = 1e-6
"""How far a scaler may stray from a straight line: it may compute in single precision."""

_STEPS = 64
"""A curve is probed this often between two of a number's 33 quantiles."""

_BEYOND = np.array([1, 4, 16])
"""How far past the data it is probed, in multiples of the range."""


def pull_back(ensemble: Ensemble, steps: Preprocessing) -> tuple[Nodes, bool]:
    """The trees over the table's features, and whether all their cuts are exact."""
    features = steps.schema.features
    writer = NodeWriter(ensemble.trees, features)
    merged = writer.merged
    order = np.argsort(merged.column.astype(np.int32), kind="stable")
    starts = np.searchsorted(merged.column[order], np.arange(max(merged.column.max(), 0) + 2))
    used = np.flatnonzero(np.diff(starts))
    sources = dict(zip(used.tolist(), steps.sources(used).tolist(), strict=True))
    lineages: dict[int, list[Lineage]] = {}
    for column, position in sources.items():
        lineages.setdefault(position, []).append(steps.lineage(column))
    probes = {at: _probes(features[at], lineages[at]) for at in lineages if at >= 0}
    table, is_exact = steps.together(probes), True
    for column, position in sources.items():
        splits = _Splits(merged, order[starts[column] : starts[column + 1]], ensemble.missing)
        lineage, feature = steps.lineage(column), features[position]
        is_exact &= lineage.source is not None
        if position < 0:
            writer.settle(splits.at, splits.go_left(table[:1, column])[:, 0])
            continue
        seen = table[: len(probes[position]), column]
        if feature.kind == "category":
            writer.by_level(splits.at, position, *splits.of_levels(feature, probes[position], seen))
        else:
            single = is_single_precision(steps.schema.dtypes[feature.name])
            curve = _Curve(feature, lineage, probes[position], seen, single=single)
            _split_number(writer, splits, position, curve)
            is_exact &= curve.is_exact
    return writer.finish(shares_nodes=ensemble.shares_nodes), is_exact


def _probes(feature: Feature, lineages: list[Lineage]) -> Floats:
    if feature.kind == "carried":
        raise UnreadableError(f"it reads {feature.name!r}, which holds identifiers or dates")
    values = [usual_values(feature)]
    for lineage in lineages if feature.kind == "number" else ():
        if lineage.shape == "binned":
            values.append(in_each_bin(lineage.edges, feature))
        elif lineage.shape == "other":
            # Rules may allow more than the data has. But a logarithm fails at 0 and below.
            beyond = [
                *(feature.high + feature.span * _BEYOND),
                *(max(feature.low, 0) / _BEYOND[1:]),
            ]
            knots = np.unique([feature.low, *feature.quantiles, feature.high, *beyond])
            between = np.linspace(knots[:-1], knots[1:], _STEPS, endpoint=False).ravel()
            between = between.round() if feature.unit == 1 else between
            values.append(between[(between >= feature.low) | (between > 0)])
    return with_missing(feature, np.unique(np.concatenate(values)))


class _Splits:
    """The nodes that test one column."""

    def __init__(self, tree: Tree, at: Ints, missing: tuple[float, float] | None) -> None:
        self.at, self.missing = at, missing
        self.threshold, self.missing_left = tree.threshold[at], tree.missing_left[at]
        nodes = enumerate(at.tolist() if tree.left_codes else ())
        self.left_codes = {i: tree.left_codes[n] for i, n in nodes if n in tree.left_codes}

    def go_left(self, seen: Floats, lines: Ints | None = None) -> Bools:
        """For some of the nodes, and some values of the column, which go left."""
        lines = np.arange(len(self.at)) if lines is None else lines
        left = seen <= self.threshold[lines, None]
        for place, line in enumerate(lines.tolist() if self.left_codes else ()):
            if line in self.left_codes:
                left[place] = np.isin(seen, self.left_codes[line])
        unknown = np.isnan(seen)
        if self.missing is not None:
            unknown |= (seen >= self.missing[0]) & (seen <= self.missing[1])
        return np.where(unknown, self.missing_left[lines, None], left)

    def of_levels(self, feature: Feature, probes: Floats, seen: Floats) -> tuple[Bools, Ints]:
        """The distinct ways in which the nodes divide the levels, and each node's way."""
        rank = np.searchsorted(np.sort(seen), self.threshold, side="right")
        if self.left_codes:
            known: dict[tuple[int, ...], int] = {}
            sets = [known.setdefault(tuple(each), len(known)) for each in self.left_codes.values()]
            rank[list(self.left_codes)] = len(seen) + 1 + np.array(sets)
        ways = rank * 2 + self.missing_left
        _, distinct, way = np.unique(ways, return_index=True, return_inverse=True)
        lines = np.zeros((len(distinct), len(feature.levels) + 1), bool)
        codes = np.nan_to_num(probes, nan=len(feature.levels)).astype(np.intp)
        lines[:, codes] = self.go_left(seen, distinct)
        return lines, way


class _Curve:
    """How a column follows a number."""

    def __init__(
        self, feature: Feature, lineage: Lineage, probes: Floats, seen: Floats, *, single: bool
    ) -> None:
        self.feature, self.lineage, self._single = feature, lineage, single
        known = ~np.isnan(probes)
        self.raw, self.mapped, self.for_missing = probes[known], seen[known], seen[~known]
        self.is_exact = lineage.shape == "binned" or (
            lineage.shape != "other" and np.array_equal(lineage(self.raw), self.mapped)
        )
        """Whether it is understood, and our arithmetic equals the steps' to the last bit."""

    def cuts(self, thresholds: Floats) -> Floats:
        """The largest numbers at which the column is at most these thresholds."""
        if self.is_exact:
            distinct, place = np.unique(thresholds, return_inverse=True)
            return self.lineage.cuts(distinct)[place]
        cuts = self._probed_cuts(thresholds)
        return single_precision_cut(cuts) if self._single else cuts

    def _probed_cuts(self, thresholds: Floats) -> Floats:
        raw, mapped = self.raw, self.mapped
        if (mapped == raw).all():
            return thresholds
        if not np.isfinite(mapped).all() or (np.diff(mapped) < 0).any():
            raise UnreadableError(f"its preprocessing reorders the values of {self.feature.name!r}")
        if mapped[0] == mapped[-1]:  # The column only flags missing values.
            return np.where(mapped[0] <= thresholds, np.inf, -np.inf)
        line = np.interp(raw, raw[[0, -1]], mapped[[0, -1]])
        if np.abs(line - mapped).max() <= _LINEAR * np.abs(mapped).max():
            raw, mapped = raw[[0, -1]], mapped[[0, -1]]
        # Beyond the probes, the first and the last piece go on.
        piece = (np.searchsorted(mapped, thresholds, side="right") - 1).clip(0, len(raw) - 2)
        with np.errstate(all="ignore"):
            share = (thresholds - mapped[piece]) / np.diff(mapped)[piece]
            return np.asarray(raw[piece] + np.nan_to_num(share, nan=FAR) * np.diff(raw)[piece])


def _split_number(writer: NodeWriter, splits: _Splits, position: int, curve: _Curve) -> None:
    if splits.left_codes:
        raise UnreadableError(
            f"it reads {curve.feature.name!r} as a category, so name that column in categorical"
        )
    has_missing = len(curve.for_missing)
    missing_left = splits.go_left(curve.for_missing)[:, 0] if has_missing else splits.missing_left
    if curve.lineage.shape == "binned":
        inside = np.searchsorted(curve.raw, in_each_bin(curve.lineage.edges, curve.feature))
        left = splits.go_left(curve.mapped[inside])
        cuts = np.tile(curve.lineage.edges, (len(left), 1))
    elif splits.missing is None:
        writer.by_cut(splits.at, position, curve.cuts(splits.threshold), missing_left)
        return
    else:
        # The numbers that the model takes for missing lie between two cuts, and go their own way.
        below, last = curve.cuts(
            np.array([np.nextafter(splits.missing[0], -FAR), splits.missing[1]])
        )
        own = curve.cuts(splits.threshold)[:, None]
        cuts = np.sort(np.hstack([own, np.tile([below, last], (len(own), 1))]), axis=1)
        ends = np.hstack([cuts, np.full_like(own, np.inf)])
        left = np.where((ends > below) & (ends <= last), splits.missing_left[:, None], ends <= own)
    writer.by_interval(splits.at, position, cuts, left, missing_left)
