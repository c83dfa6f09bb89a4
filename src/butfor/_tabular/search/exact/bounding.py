"""Branch and bound over an ensemble's leaves.

Each feature has a few options, sorted by cost, of which option 0 is the row's own value. A domain
is a bit mask of options for each feature; its cheapest point takes each mask's lowest bit. A leaf
is a list of clauses, each a feature and the mask of its options that lead there.
"""

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.models.trees.forest import Forest
from butfor._tabular.models.trees.kernels import Array, compiled, lean, trailing_zeros

_MOST_LEAVES = 20_000
"""With more leaves in reach, the work allowed would not get past the first few branches."""


def cheapest(
    forest: Forest,
    values: Floats,
    costs: Floats,
    weights: Floats,
    floors: Floats,
    most_changes: int,
    incumbent: float,
    work: int,
) -> tuple[Ints, float]:
    """The options and cost of the cheapest point with `weights @ sums > floors`.

    The cost is `incumbent` if none is cheaper. The search is exact unless it runs out of `work`.
    """
    domain = (1 << np.isfinite(costs).sum(axis=1)) - 1
    trees, read = forest.trees, forest.readings(values.T)
    reached = _leaves_in_reach(
        trees.nodes, trees.roots, read, costs, domain, incumbent, _MOST_LEAVES
    )
    leaf, tree, start, feature, mask = reached
    if len(leaf) == _MOST_LEAVES:
        return np.zeros(len(domain), np.intp), incumbent
    gains = np.ascontiguousarray(trees.leaves[leaf] @ weights.T)
    bounds = (most_changes, float(incumbent), work)
    slots, cost = _branch(gains, tree, start, feature, mask, costs, domain, floors, *bounds)
    return slots, float(cost)


@compiled
def _leaves_in_reach(
    nodes: Array,
    roots: Array,
    read: Array,
    costs: Array,
    whole: Array,
    incumbent: float,
    most: int,
) -> tuple[Array, Array, Array, Array, Array]:
    """The leaves that a point under the incumbent can reach: their lines, trees and clauses."""
    leaf, tree = np.empty(most, np.int64), np.empty(most, np.int64)
    start = np.zeros(most + 1, np.int64)
    clause_feature, clause_mask = [0][:0], [0][:0]
    domain, count = whole.copy(), 0
    for number in range(len(roots)):
        # Adding 0 widens a 32-bit index, so that all entries have one type.
        # An entry sets one feature's mask, then visits a node; a node of -1 only restores the mask.
        stack = [(roots[number] + 0, 0, whole[0], 0.0)]
        while stack and count < most:
            at, feature, mask, cost = stack.pop()
            domain[feature] = mask
            if at < 0:
                continue
            node = nodes[at]
            if node.feature < 0:
                for feature in range(len(domain)):
                    if domain[feature] != whole[feature]:
                        clause_feature.append(feature)
                        clause_mask.append(domain[feature])
                leaf[count], tree[count], start[count + 1] = node.left, number, len(clause_mask)
                count += 1
                continue
            feature, left = node.feature + 0, 0
            mask = rest = domain[feature]
            while rest:
                slot = trailing_zeros(rest)
                if read[slot, node.test] <= node.cut:
                    left |= 1 << slot
                rest &= rest - 1
            stack.append((-1, feature, mask, 0.0))
            for child, part in ((node.left, left), (node.right, mask ^ left)):
                if part and cost + _extra(costs, feature, mask, part) < incumbent:
                    dearer = cost + _extra(costs, feature, mask, part)
                    stack.append((child + 0, feature, part, dearer))
    clauses = np.array(clause_feature), np.array(clause_mask)
    return leaf[:count], tree[:count], start[: count + 1], clauses[0], clauses[1]


@lean
def _extra(costs: Array, feature: int, mask: int, narrower: int) -> float:
    return costs[feature, trailing_zeros(narrower)] - costs[feature, trailing_zeros(mask)]  # type: ignore[no-any-return]


@compiled
def _branch(
    gains: Array,
    tree: Array,
    start: Array,
    feature: Array,
    mask: Array,
    costs: Array,
    whole: Array,
    floors: Array,
    most_changes: int,
    incumbent: float,
    work: int,
) -> tuple[Array, float]:
    """Depth first. A domain is given up when even each tree's best leaf in reach falls short."""
    trees, conditions = tree[-1] + 1, len(floors)
    live, extra = np.arange(len(tree)), np.zeros(len(tree))
    now, most = np.zeros((trees, conditions)), np.zeros((trees, conditions))
    best = np.zeros(len(whole), np.int64)
    # A domain's leaves are a prefix of `live`, which its descendants only reorder.
    stack = [(whole.copy(), len(live), 0.0)]
    while stack and work > 0:
        domain, count, cost = stack.pop()
        room = most_changes
        for f in range(len(domain)):
            room -= 1 - (domain[f] & 1)
        if cost >= incumbent or room < 0:
            continue
        most[:] = -np.inf
        kept = 0
        for i in range(count):
            leaf, dearer, changes, met = live[i], 0.0, 0, True
            for clause in range(start[leaf], start[leaf + 1]):
                f = feature[clause]
                both = domain[f] & mask[clause]
                if not both:
                    dearer = np.inf
                    break
                dearer += _extra(costs, f, domain[f], both)
                changes += domain[f] & ~both & 1
                met &= trailing_zeros(both) == trailing_zeros(domain[f])
            work -= 1 + start[leaf + 1] - start[leaf]
            if (met and dearer == 0) or (cost + dearer < incumbent and changes <= room):
                live[i], live[kept] = live[kept], leaf
                kept += 1
                extra[leaf] = -1.0 if met else dearer
                for c in range(conditions):
                    most[tree[leaf], c] = max(most[tree[leaf], c], gains[leaf, c])
                    if met:
                        now[tree[leaf], c] = gains[leaf, c]
        worst, lack, possible = 0, -np.inf, True
        for c in range(conditions):
            reached, reachable = 0.0, 0.0
            for t in range(trees):
                reached += now[t, c]
                reachable += most[t, c]
            possible &= reachable > floors[c]
            if floors[c] - reached > lack:
                worst, lack = c, floors[c] - reached
        if lack < 0:
            incumbent = cost
            for f in range(len(domain)):
                best[f] = trailing_zeros(domain[f])
        elif possible:
            f, wanted = _split(
                live[:kept], extra, gains, now, worst, tree, start, feature, mask, costs, domain
            )
            for part in (domain[f] & ~wanted, domain[f] & wanted):
                if part and wanted:
                    narrower = domain.copy()
                    narrower[f] = part
                    stack.append((narrower, kept, cost + _extra(costs, f, domain[f], part)))
    return best, incumbent


@compiled
def _split(
    live: Array,
    extra: Array,
    gains: Array,
    now: Array,
    condition: int,
    tree: Array,
    start: Array,
    feature: Array,
    mask: Array,
    costs: Array,
    domain: Array,
) -> tuple[int, int]:
    """The dearest unmet clause of the leaf that gains most: either way, the bound tightens."""
    chosen, greatest = -1, 0.0
    for leaf in live:
        gain = gains[leaf, condition] - now[tree[leaf], condition]
        if extra[leaf] >= 0 and gain > greatest:
            chosen, greatest = leaf, gain
    split_feature, split_mask, dearest = 0, 0, -1.0
    for clause in range(start[chosen], start[chosen + 1] if chosen >= 0 else 0):
        f = feature[clause]
        both = domain[f] & mask[clause]
        unmet = trailing_zeros(both) != trailing_zeros(domain[f])
        if unmet and _extra(costs, f, domain[f], both) > dearest:
            split_feature, split_mask, dearest = f, both, _extra(costs, f, domain[f], both)
    return split_feature, split_mask
