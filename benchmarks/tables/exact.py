"""`easiest` against the exact optimum of a small forest, found by an integer program."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from sklearn.ensemble import RandomForestClassifier

import butfor


class Program:
    """One binary for each split point (1: the value is above it), and a weight for each node.

    It shares no code with butfor. Whole numbers stay whole; any other number may sit right at
    its split point, so this optimum is a bound that no rounded value can beat.
    """

    def __init__(self, task, model):
        self.task, self.encode, self.trees = task, model[0], [tree.tree_ for tree in model[-1]]
        pairs = {
            (c, t)
            for tree in self.trees
            for c, t in zip(tree.feature, tree.threshold, strict=True)
            if c >= 0
        }
        levels = [len(c) for c in getattr(self.encode.transformers_[0][1], "categories_", [])]
        self.groups = np.split(np.arange(sum(levels)), np.cumsum(levels)[:-1]) if levels else []
        self.one_hot = sum(levels)
        self.splits = sorted(pairs | {(column, 0.5) for column in range(self.one_hot)})
        self.index = {split: i for i, split in enumerate(self.splits)}
        self.size = len(self.splits) + sum(tree.node_count for tree in self.trees)
        terms, low, high = zip(*self._constraints(), strict=True)
        matrix = sparse.lil_array((len(terms), self.size))
        for line, weights in enumerate(terms):
            for variable, weight in weights.items():
                matrix[line, variable] = weight
        self.constraints = LinearConstraint(matrix.tocsr(), low, high)

    def _constraints(self):
        for i, (split, following) in enumerate(zip(self.splits, self.splits[1:], strict=False)):
            if split[0] == following[0]:
                yield {i: 1, i + 1: -1}, 0, 1
        for group in self.groups:
            yield {self.index[column, 0.5]: 1 for column in group}, 1, 1
        vote, root = {}, len(self.splits)
        for tree in self.trees:
            yield {root: 1}, 1, 1
            for node in range(tree.node_count):
                if tree.feature[node] < 0:
                    vote[root + node] = tree.value[node, 0, 1]
                    continue
                above = self.index[tree.feature[node], tree.threshold[node]]
                left, right = root + tree.children_left[node], root + tree.children_right[node]
                yield {root + node: 1, left: -1, right: -1}, 0, 0
                yield {left: 1, above: 1}, 0, 1
                yield {right: 1, above: -1}, -1, 0
            root += tree.node_count
        yield vote, len(self.trees) / 2 + 1e-5, np.inf

    def least_distance(self, query, known):
        """The optimum, given the distance of some valid answer; if time runs out, a lower bound."""
        own, cost = self.encode.transform(query)[0].astype(float), np.zeros(self.size)
        for column in range(self.one_hot):
            cost[self.index[column, 0.5]] = -own[column]
        base, low, high = len(self.groups), np.zeros(self.size), np.ones(self.size)
        reach = 1.001 * known * self.task.train.shape[1]
        if reach < 1:
            held = [self.index[column, 0.5] for column in range(self.one_hot)]
            low[held] = high[held] = own[: self.one_hot]
        for column, name in enumerate(self.task.numbers, self.one_hot):
            values = self.task.train[name]
            cuts = np.array([cut for split_column, cut in self.splits if split_column == column])
            whole = (values % 1 == 0).all()
            first, last = (np.floor(cuts) + 1, np.floor(cuts)) if whole else (cuts, cuts)
            nearest = np.clip(own[column], np.r_[-np.inf, first], np.r_[last, np.inf])
            price = np.abs(nearest - own[column]) / (values.max() - values.min())
            at = np.array([self.index[column, cut] for cut in cuts], int)
            cost[at] = np.diff(price)
            # A split that is further away than the known answer is never worth crossing.
            high[at[(cuts >= own[column]) & (price[1:] > reach)]] = 0
            low[at[(cuts < own[column]) & (price[:-1] > reach)]] = 1
            base += price[0]
        binary = np.arange(self.size) < len(self.splits)
        # Scaled up, since the solver stops within an absolute gap.
        found = milp(
            1000 * cost,
            constraints=self.constraints,
            integrality=binary,
            bounds=Bounds(low, high),
            options={"mip_rel_gap": 0, "time_limit": 20},
        )
        bound = -np.inf if found.mip_dual_bound is None else found.mip_dual_bound
        return max(bound / 1000 + base, 1e-12) / self.task.train.shape[1]


def against_optimum(task, queries):
    model = task.fit(RandomForestClassifier(20, max_depth=5, random_state=0))
    rows = task.test[model.predict(task.test) != 1][:queries]
    ours = {}
    for name, explained in (("trees", model), ("function", model.predict_proba)):
        results = butfor.TabularExplainer(explained, task.train, 1).explain_many(
            rows, prefer="easiest"
        )
        ours[name] = np.array(
            [r.counterfactuals[0].distance if r.counterfactuals else np.inf for r in results]
        )
    program, known = Program(task, model), np.minimum(*ours.values())
    least = np.array([program.least_distance(rows.iloc[[i]], known[i]) for i in range(len(rows))])
    line = {"queries": len(rows)}
    for name, distances in ours.items():
        line[f"within_5%_{name}"] = np.mean(distances <= 1.05 * least)
        line[f"worst_ratio_{name}"] = np.max(distances / least)
    return line
