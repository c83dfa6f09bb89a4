"""CatBoost's trees, from its JSON, as trees whose nodes each test one column.

CatBoost splits a category on a statistic of the target, which it looks up by a hash of the level,
or of a combination of levels and cuts. We work out such a split for every combination, and write
it as a small tree of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.models.lineage import UnreadableError
from butfor._tabular.models.trees.ensemble import Ensemble, Tree, single_precision_cut

_MULTIPLIER = np.uint64(0x4906BA494954CB65)
"""Of CatBoost's hash of a combination."""

_MOST_NODES = 500_000
"""Before shared branches are copied. Writing these takes about a second."""

_MOST_COMBINATIONS = 100_000
_TOO_MANY = "it combines too many categories (max_ctr_complexity=1 would avoid that)"

_NO, _YES = -1, -2
"""Where a split ends, in place of the number of its next node."""

Node = tuple[int, float, bool, tuple[int, ...] | None, int, int]
"""A column, its threshold, whether NaN goes left, the codes that go left, and the two children."""


@dataclass(frozen=True)
class _Part:
    """One column's part in a split."""

    column: int
    hashed: Any
    """What each level adds to the hash; for a number, each side of its cut."""
    cut: float | None = None
    missing_left: bool = False


def read_trees(saved: dict[str, Any], hashes: Mapping[int, Any]) -> Ensemble:
    """`hashes` has the hash of each level, by column. A level's code is its place there."""
    splits, (scale, bias) = _Splits(saved, hashes), saved["scale_and_bias"]
    trees, size = [], 0
    for tree in saved.get("oblivious_trees") or saved["trees"]:
        writer = _Writer(_MOST_NODES * (1 if splits.combine else 10) - size)
        if "leaf_values" in tree:
            values = np.reshape(tree["leaf_values"], (-1, len(bias)))
            tests = [
                (1 << bit, splits.nodes(each)) for bit, each in enumerate(tree["splits"] or ())
            ]
            # The order of an oblivious tree's splits is free, and the first is written only once.
            writer.oblivious(sorted(tests, key=lambda test: -len(test[1])), values, 0)
        else:
            writer.nested(tree, splits)
        trees.append(writer.tree(scale, len(bias)))
        size += len(trees[-1].column)
    return Ensemble(trees, shares_nodes=splits.combine)


class _Splits:
    """Each of the model's splits as nodes, children first."""

    def __init__(self, saved: dict[str, Any], hashes: Mapping[int, Any]) -> None:
        described, self._counts = saved["features_info"], saved.get("ctr_data", {})
        self._numbers, self._hashes = described.get("float_features", []), hashes
        categories = described.get("categorical_features", [])
        self._category_columns = [each["flat_feature_index"] for each in categories]
        # Splits are numbered through the numbers' cuts, the one-hot levels, and then these.
        first = sum(len(each["borders"] or ()) for each in self._numbers)
        first += sum(len(each.get("values", ())) for each in categories)
        statistics = [each for each in described.get("ctrs", []) for _ in each["borders"]]
        self._statistics = dict(enumerate(statistics, first))
        self.combine = any(len(each["elements"]) > 1 for each in statistics)
        self._made: dict[int, list[Node]] = {}
        self._values: dict[int, Floats] = {}

    def nodes(self, split: dict[str, Any]) -> list[Node]:
        number = split["split_index"]
        if number not in self._made:
            if split["split_type"] == "OnlineCtr":
                statistic = self._statistics[number]
                parts = [self._part(each) for each in statistic["elements"]]
                if id(statistic) not in self._values:
                    self._values[id(statistic)] = self._statistic(statistic, parts)
                holds = self._values[id(statistic)] > np.float32(split["border"])
            else:
                parts = [self._part(split)]
                holds = parts[0].hashed > 0
            self._made[number] = _as_nodes(parts, holds)
        return self._made[number]

    def _part(self, element: dict[str, Any]) -> _Part:
        if "float_feature_index" in element:
            number = self._numbers[element["float_feature_index"]]
            missing_left = number["nan_value_treatment"] != "AsTrue"
            sides = np.arange(2, dtype=np.uint64)
            return _Part(number["flat_feature_index"], sides, element["border"], missing_left)
        column = self._category_columns[element["cat_feature_index"]]
        hashed = self._hashes[column].view(np.int32).astype(np.int64)
        if "value" in element:
            hashed = (hashed - element["value"]) % 2**32 == 0
        return _Part(column, hashed.astype(np.uint64))

    def _statistic(self, statistic: dict[str, Any], parts: list[_Part]) -> Floats:
        """Its value for each combination, with an axis for each part."""
        if prod(len(part.hashed) for part in parts) > _MOST_COMBINATIONS:
            raise UnreadableError(_TOO_MANY)
        keys = np.zeros((), np.uint64)
        for part in parts:
            keys = _MULTIPLIER * (keys[..., None] + _MULTIPLIER * part.hashed)
        stored = self._counts[statistic["identifier"]]
        flat, stride = stored["hash_map"], stored["hash_stride"]
        lines = {int(key): line for line, key in enumerate(flat[::stride])}
        counts = np.array([[*flat[i::stride], 0] for i in range(1, stride)], np.float32)
        counts = counts[:, [lines.get(key, -1) for key in keys.ravel().tolist()]]
        kind, border = statistic["ctr_type"], statistic["target_border_idx"]
        if kind in ("Counter", "FeatureFreq"):
            good, total = counts[0], np.float32(stored["counter_denominator"])
        elif kind in ("Borders", "Buckets"):
            good = counts[border] if kind == "Buckets" else counts[border + 1 :].sum(axis=0)
            total = counts.sum(axis=0)
        else:
            good, total = counts
        names = "prior_numerator", "prior_denomerator", "shift", "scale"
        prior, weight, shift, scale = (np.float32(statistic[name]) for name in names)
        return np.reshape(((good + prior) / (total + weight) + shift) * scale, keys.shape)


def _as_nodes(parts: list[_Part], holds: Bools) -> list[Node]:
    """Nodes that lead to `_YES` just where `holds` is true. The last is their root."""
    # The part with the most levels comes last, where one node serves for all of them.
    order = np.argsort(holds.shape, kind="stable")
    parts, nodes, made = [parts[i] for i in order], list[Node](), dict[Any, int]()

    def write(table: Bools) -> int:
        if table.all() or not table.any():
            return _YES if table.all() else _NO
        key = table.ndim, table.tobytes()
        if key not in made:
            ways: dict[int, list[int]] = {}
            for code, rest in enumerate(table):
                ways.setdefault(write(rest), []).append(code)
            made[key] = divide(parts[-table.ndim], list(ways.items()))
        return made[key]

    def divide(part: _Part, ways: list[tuple[int, list[int]]]) -> int:
        if len(ways) == 1:
            return ways[0][0]
        left, right = ways[: len(ways) // 2], ways[len(ways) // 2 :]
        codes = tuple(sorted(c for _, each in left for c in each)) if part.cut is None else None
        children = divide(part, left), divide(part, right)
        nodes.append((part.column, part.cut or 0.0, part.missing_left, codes, *children))
        return len(nodes) - 1

    root = write(holds.transpose(order))
    # A split that all of the table's levels pass, or all fail, still needs a node.
    return nodes or [(parts[0].column, 0.0, False, None, root, root)]


class _Writer:
    """One tree, written children first."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._nodes: list[Node] = []
        self._values: dict[int, Any] = {}

    def oblivious(self, tests: list[tuple[int, list[Node]]], values: Floats, leaf: int) -> int:
        if not tests:
            return self._leaf(values[leaf])
        (bit, split), *rest = tests
        return self._split(split, *(self.oblivious(rest, values, leaf + b) for b in (0, bit)))

    def nested(self, node: dict[str, Any], splits: _Splits) -> int:
        if "split" not in node:
            return self._leaf(node["value"])
        children = (self.nested(node[side], splits) for side in ("left", "right"))
        return self._split(splits.nodes(node["split"]), *children)

    def _leaf(self, value: Any) -> int:
        self._values[len(self._nodes)] = value
        self._nodes.append((-1, 0.0, False, None, 0, 0))
        return len(self._nodes) - 1

    def _split(self, split: list[Node], no: int, yes: int) -> int:
        start = len(self._nodes)
        if start > self._room:
            raise UnreadableError(_TOO_MANY)
        place = [*range(start, start + len(split)), yes, no]
        self._nodes += [(*node[:4], place[node[4]], place[node[5]]) for node in split]
        return len(self._nodes) - 1

    def tree(self, scale: float, outputs: int) -> Tree:
        """With the root first."""
        last, value = len(self._nodes) - 1, np.zeros((len(self._nodes), outputs))
        value[list(self._values)] = np.reshape(list(self._values.values()), (-1, outputs))
        column, cut, missing_left, codes, left, right = zip(*reversed(self._nodes), strict=True)
        return Tree(
            np.array(column),
            single_precision_cut(np.array(cut, np.float32).astype(float)),
            np.array(missing_left),
            last - np.array(left),
            last - np.array(right),
            value[::-1] * scale,
            {node: each for node, each in enumerate(codes) if each is not None},
        )
