"""Rewriting splits on a Pipeline's transformed columns as splits on the table's own features.

The preprocessing is probed rather than read: each feature is varied alone, and we note which
columns move. So any encoder, imputer or linear scaler works, the user's own included.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.data.columns import Feature, is_single_precision
from butfor._tabular.data.schema import Schema
from butfor._tabular.models.trees.ensemble import Tree, single_precision_cut

NODE = np.dtype(
    [("cut", "f8"), ("feature", "i4"), ("test", "u4"), ("left", "u4"), ("right", "u4")], align=True
)
"""A point goes left if its reading of the node's test is at most the cut. A leaf's feature is -1,
and its `left` is its line in the leaf values.

Number f has the tests 2f, which reads a missing value as infinity, and 2f + 1, as minus infinity.
Then comes a test for each way of dividing a category, which reads 0 for left and 1 for right."""

_FAR = 1e300
"""Stands for an infinite cut, since infinity itself is how a missing value reads."""

_LINEAR = 1e-6
"""How far a scaler may stray from a straight line: it may compute in single precision."""


class UnreadableError(Exception):
    """The model is not a tree ensemble behind column-by-column, linear preprocessing."""


@dataclass(frozen=True)
class Nodes:
    nodes: np.ndarray
    roots: Ints
    leaves: Floats
    test_feature: Ints
    test_start: Ints
    """Where a category's test has its readings: one a level, then NaN's. -1 for a number."""
    readings: Floats


def pull_back(
    trees: list[Tree], transform: Callable[[Floats], Floats], schema: Schema, base: Floats
) -> Nodes:
    """`transform` maps points to the columns that the trees see; `base` is any real point."""
    roots = np.cumsum([0, *(len(tree.column) for tree in trees[:-1])]).astype(np.int32)
    merged = _merge(trees, roots)
    nodes = np.zeros(len(merged.column), NODE)
    is_leaf = merged.column < 0
    nodes["feature"], nodes["right"] = -1, np.where(is_leaf, 0, merged.right)
    nodes["left"] = np.where(is_leaf, np.cumsum(is_leaf) - 1, merged.left)
    probes = [_probe_values(feature) for feature in schema.features]
    blocks = _responses(transform, base, probes)
    moves = np.array([(block != block[0]).any(0) & ~np.isnan(block).all(0) for block in blocks])
    order = np.argsort(merged.column.astype(np.int32), kind="stable")
    edges = np.searchsorted(merged.column[order], np.arange(moves.shape[1] + 1))
    test_feature = np.repeat(np.arange(len(probes)), 2).tolist()
    test_start, readings = [-1] * len(test_feature), [0.0]
    for column in np.flatnonzero(np.diff(edges)):
        at = order[edges[column] : edges[column + 1]]
        if moves[:, column].sum() > 1:
            raise UnreadableError
        position = int(moves[:, column].argmax())
        feature, seen = schema.features[position], blocks[position][1:, column]
        nodes["feature"][at] = position
        if not moves[position, column]:
            goes_left = _goes_left(merged, at, blocks[position][:1, column])[:, 0]
            only = np.where(goes_left, merged.left[at], merged.right[at])
            nodes["left"][at] = nodes["right"][at] = only
        elif feature.kind == "number":
            cut, missing_left = _number_splits(merged, at, probes[position], seen)
            if is_single_precision(schema.dtypes[feature.name]):
                cut = single_precision_cut(cut)
            nodes["cut"][at], nodes["test"][at] = cut.clip(-_FAR, _FAR), 2 * position + missing_left
        else:
            ways, way = _category_splits(merged, at, feature, probes[position], seen)
            nodes["cut"][at], nodes["test"][at] = 0.5, len(test_feature) + way
            test_feature += [position] * len(ways)
            test_start += range(len(readings), len(readings) + ways.size, ways.shape[1])
            readings += (1.0 - ways).ravel().tolist()
    tests = np.array(test_feature), np.array(test_start), np.array(readings)
    return Nodes(nodes, roots, merged.value[is_leaf], *tests)


def _merge(trees: list[Tree], roots: Ints) -> Tree:
    placed = list(zip(trees, roots.tolist(), strict=True))
    return Tree(
        np.concatenate([tree.column for tree in trees]),
        np.concatenate([tree.threshold for tree in trees]),
        np.concatenate([tree.missing_left for tree in trees]),
        np.concatenate([tree.left + root for tree, root in placed]),
        np.concatenate([tree.right + root for tree, root in placed]),
        np.concatenate([tree.value for tree in trees]),
        {node + root: codes for tree, root in placed for node, codes in tree.left_codes.items()},
    )


def _probe_values(feature: Feature) -> Floats:
    missing = [np.nan] if feature.has_missing else []
    if feature.kind == "number":
        spread = [feature.low, *feature.quantiles[4:-1:6], feature.high]
        return np.array([*np.unique(np.round(spread) if feature.unit == 1 else spread), *missing])
    return np.array([*np.flatnonzero(feature.seen), *missing], dtype=float)


def _responses(
    transform: Callable[[Floats], Floats], base: Floats, probes: list[Floats]
) -> list[Floats]:
    """For each feature, the transformed base point and then its variants."""
    starts = np.cumsum([0, *(len(values) + 1 for values in probes)])
    points = np.tile(base, (starts[-1], 1))
    for position, values in enumerate(probes):
        points[starts[position] + 1 : starts[position + 1], position] = values
    return np.split(transform(points), starts[1:-1])


def _goes_left(tree: Tree, at: Ints, seen: Floats) -> Bools:
    """For some nodes of one column, and some values of it, which go left."""
    left = seen <= tree.threshold[at, None]
    for line, node in enumerate(at.tolist() if tree.left_codes else ()):
        if node in tree.left_codes:
            left[line] = np.isin(seen, tree.left_codes[node])
    return np.where(np.isnan(seen), tree.missing_left[at, None], left)


def _number_splits(tree: Tree, at: Ints, probes: Floats, seen: Floats) -> tuple[Floats, Bools]:
    known = ~np.isnan(probes)
    raw, mapped = probes[known], seen[known]
    if np.isnan(mapped).any() or (tree.left_codes and tree.left_codes.keys() & set(at.tolist())):
        raise UnreadableError
    missing_left = tree.missing_left[at] if known.all() else _goes_left(tree, at, seen[-1:])[:, 0]
    threshold = tree.threshold[at]
    if (mapped == mapped[0]).all():  # The column only flags missing values.
        return np.where(mapped[0] <= threshold, np.inf, -np.inf), missing_left
    if (mapped == raw).all():
        return threshold, missing_left
    slope = (mapped[-1] - mapped[0]) / (raw[-1] - raw[0])
    line = mapped[0] + slope * (raw - raw[0])
    if slope <= 0 or np.abs(line - mapped).max() > _LINEAR * np.abs(mapped).max():
        raise UnreadableError
    return raw[0] + (threshold - mapped[0]) / slope, missing_left


def _category_splits(
    tree: Tree, at: Ints, feature: Feature, probes: Floats, seen: Floats
) -> tuple[Bools, Ints]:
    """The distinct ways in which the nodes divide the levels, and each node's way."""
    if tree.left_codes:
        distinct = line = np.arange(len(at))
    else:
        rank = np.searchsorted(np.sort(seen), tree.threshold[at], side="right")
        ways = rank * 2 + tree.missing_left[at]
        _, distinct, line = np.unique(ways, return_index=True, return_inverse=True)
    lines = np.zeros((len(distinct), len(feature.levels) + 1), bool)
    codes = np.nan_to_num(probes, nan=len(feature.levels)).astype(np.intp)
    lines[:, codes] = _goes_left(tree, at[distinct], seen)
    return lines, line
