"""The arrays that hold trees over the table's own features, and how they are written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.data.columns import Feature
from butfor._tabular.models.lineage import FAR
from butfor._tabular.models.trees.ensemble import Tree
from butfor._tabular.models.trees.unfolding import unfolded
from butfor._tabular.models.trees.walking import Packed, packed

NODE = np.dtype(
    [("cut", "f8"), ("feature", "i4"), ("test", "u4"), ("left", "u4"), ("right", "u4")], align=True
)
"""A point goes left if its reading of the node's test is at most the cut. A leaf's feature is -1,
and its `left` is its line in the leaf values.

Number f has the tests 2f, which reads a missing value as infinity, and 2f + 1, as minus infinity.
Then comes a test for each way of dividing a category, which reads 0 for left and 1 for right."""


@dataclass(frozen=True)
class Nodes:
    nodes: np.ndarray
    roots: Ints
    leaves: Floats
    test_feature: Ints
    test_start: Ints
    """Where a category's test has its readings: one a level, then NaN's. -1 for a number."""
    readings: Floats

    @cached_property
    def packed(self) -> Packed:
        tests = self.test_feature, self.test_start, self.readings
        return packed(self.nodes, self.roots, *tests).with_leaves(self.leaves)

    def with_leaves(self, leaves: Floats) -> "Nodes":
        """The same trees with other values. They share their layout, and so the cache."""
        other = replace(self, leaves=leaves)
        vars(other)["packed"] = self.packed.with_leaves(leaves)
        return other


class NodeWriter:
    """Takes the trees' shape as it is, and then each node's test in terms of a feature."""

    def __init__(self, trees: list[Tree], features: Sequence[Feature]) -> None:
        sizes = [len(tree.column) for tree in trees[:-1]]
        self._roots: Ints = np.cumsum([0, *sizes]).astype(np.int32)
        self.merged = merged = _merge(trees, self._roots)
        self._levels = np.array([len(feature.levels) for feature in features])
        self._nodes = nodes = np.zeros(len(merged.column), NODE)
        is_leaf = merged.column < 0
        nodes["feature"], nodes["right"] = -1, np.where(is_leaf, 0, merged.right)
        nodes["left"] = np.where(is_leaf, np.cumsum(is_leaf) - 1, merged.left)
        self._test_feature = np.repeat(np.arange(len(features)), 2).tolist()
        self._test_start, self._readings = [-1] * len(self._test_feature), [0.0]
        self._added: list[tuple[float, int, int, int, int]] = []

    def settle(self, at: Ints, go_left: Bools) -> None:
        """These nodes send every point the same way."""
        nodes = self._nodes
        only = np.where(go_left, nodes["left"][at], nodes["right"][at])
        nodes["feature"][at], nodes["left"][at], nodes["right"][at] = 0, only, only

    def by_cut(self, at: Ints, position: int, cuts: Floats, missing_left: Bools) -> None:
        nodes = self._nodes
        nodes["feature"][at], nodes["test"][at] = position, 2 * position + missing_left
        nodes["cut"][at] = cuts.clip(-FAR, FAR)

    def by_level(self, at: Ints, position: int, ways: Bools, way: Ints) -> None:
        """`ways[way[i]]` says which levels go left at node `at[i]`, and last a missing value."""
        nodes, start = self._nodes, len(self._readings)
        nodes["feature"][at], nodes["cut"][at] = position, 0.5
        nodes["test"][at] = len(self._test_feature) + way
        self._test_feature += [position] * len(ways)
        self._test_start += range(start, start + ways.size, ways.shape[1])
        self._readings += (1.0 - ways).ravel().tolist()

    def by_interval(
        self, at: Ints, position: int, cuts: Floats, go_left: Bools, missing_left: Bools
    ) -> None:
        """Node `at[i]` parts the numbers at `cuts[i]`, and sends each part left or right.

        Where the way turns more than once, a chain of nodes shares the two children.
        """
        nodes = self._nodes
        for node, ends, ways, missing in zip(at, cuts, go_left, missing_left, strict=True):
            turns = ends[ways[:-1] != ways[1:]].clip(-FAR, FAR).tolist() or [FAR]
            sides = [int(nodes["left"][node]), int(nodes["right"][node])]
            for_missing = sides[not missing]
            sides = sides if ways[0] else sides[::-1]
            chain = []
            for i, cut in enumerate(turns):
                following = len(nodes) + len(self._added) + i
                left, right = sides[i % 2], following if i + 1 < len(turns) else sides[1 - i % 2]
                chain.append((cut, position, 2 * position + (left == for_missing), left, right))
            nodes[node] = chain[0]
            self._added += chain[1:]

    def finish(self, *, shares_nodes: bool) -> Nodes:
        nodes, roots = self._nodes, self._roots
        leaves = self.merged.value[self.merged.column < 0]
        tests = np.array(self._test_feature), np.array(self._test_start), np.array(self._readings)
        if shares_nodes or self._added:
            nodes = np.append(nodes, np.array(self._added, NODE)).astype(NODE)
            nodes, roots, leaves = unfolded(nodes, roots, leaves, *tests[1:], self._levels)
        return Nodes(nodes, roots, leaves, *tests)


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
