"""Candidates for all the rows of a batch, held in flat arrays, and what each of them costs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints, differs, least_of_each, rank_in_group
from butfor._tabular.problem import Lanes, Misses, Problem
from butfor._tabular.search.preferences import Preference
from butfor._tabular.search.surrogates import Witness

_OVER_THE_CAP = 1e6
"""The cost of each change beyond `max_changes`. A start may have such changes; an answer not."""

_UNFINISHED = 0.01
"""The least shortfall of an invalid point, so that a tie still has something left to gain."""


@dataclass(frozen=True)
class Candidates:
    owner: Ints
    points: Floats
    anchor: Ints
    """For an anchored preference, the point that it should resemble, in `Appraiser.anchors`."""
    margin: Floats
    shortfall: Floats
    cost: Floats
    loss: Floats
    """Infinite where invalid."""

    def __len__(self) -> int:
        return len(self.owner)

    def __getitem__(self, which: Ints | Bools | slice) -> "Candidates":
        return Candidates(*(array[which] for array in vars(self).values()))

    def __add__(self, other: "Candidates") -> "Candidates":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Candidates(*(np.concatenate(pair) for pair in pairs))

    def update(self, which: Ints, others: "Candidates") -> None:
        for mine, theirs in zip(vars(self).values(), vars(others).values(), strict=True):
            mine[which] = theirs


@dataclass(frozen=True)
class Sweep:
    """Candidates with one feature varied: the arrays have a line a lane, and a column a value."""

    parents: Candidates
    lanes: Lanes
    margin: Floats
    shortfall: Floats
    cost: Floats
    loss: Floats

    def children(self, lane: Ints, slot: Ints) -> Candidates:
        parent = self.lanes.point[lane]
        points = self.parents.points[parent]
        points[np.arange(len(lane)), self.lanes.feature[lane]] = self.lanes.values[lane, slot]
        measures = (self.margin, self.shortfall, self.cost, self.loss)
        owner, anchor = self.parents.owner[parent], self.parents.anchor[parent]
        return Candidates(owner, points, anchor, *(measure[lane, slot] for measure in measures))


class Appraiser:
    """Works out a preference's loss. Every question to the model passes through here."""

    def __init__(
        self,
        problem: Problem,
        preference: Preference,
        witnesses: Sequence[Witness] = (),
        anchors: Floats | None = None,
        centre: Floats | None = None,
    ) -> None:
        self.problem, self.preference = problem, preference
        self.witnesses, self.anchors, self._centre = witnesses, anchors, centre
        self.misses = Misses(problem)
        self._schema = schema = problem.reference.schema
        costs = problem.limits.cost
        # Only the costs' ratios matter: the middle one is taken as 1.
        middle = np.sort(costs, axis=1)[:, (costs.shape[1] - 1) // 2, None]
        self._weights = preference.nearness * costs / middle / schema.size
        # On a wide table a feature's whole range is a tiny distance, but a change is still a chore.
        self.per_change = np.full(len(problem), preference.per_change / min(schema.size, 20))
        if preference.anchor != "none":
            self.per_change[:] = preference.per_change / schema.size
        if preference.fewest_first:
            self.per_change = 2 * self._weights.sum(axis=1)
        self._keys = np.random.default_rng(0).integers(2**62, size=costs.shape[1])

    def price(self, owner: Ints, feature: Ints, values: Floats, anchor: Ints | None) -> Floats:
        """What it costs for features to hold values. The arguments broadcast."""
        moved = self._schema.apart(values, self.problem.origins[owner, feature], feature)
        price = moved * self._weights[owner, feature] + (moved > 0) * self.per_change[owner]
        if self.anchors is not None:
            apart = self._schema.apart(values, self.anchors[anchor, feature], feature)
            if self._centre is not None and (pull := self.preference.centre_pull):
                apart = apart + pull * self._schema.apart(values, self._centre[feature], feature)
            price += apart / self._schema.size
        return np.asarray(price)

    def changed(self, candidates: Candidates) -> Bools:
        return differs(candidates.points, self.problem.origins[candidates.owner])

    def fixed_costs(self, candidates: Candidates) -> Floats:
        """The part of the cost that no shortening of a change can save."""
        return np.asarray(self.changed(candidates).sum(axis=1) * self.per_change[candidates.owner])

    def excess(self, candidates: Candidates) -> Ints:
        """How many changes each has beyond the cap; negative where there is room."""
        most = self.problem.limits.max_changes[candidates.owner]
        return np.asarray(self.changed(candidates).sum(axis=1) - most)

    def appraise(self, owner: Ints, points: Floats, anchor: Ints | None = None) -> Candidates:
        anchor = np.zeros_like(owner) if anchor is None else anchor
        features = np.arange(points.shape[1])
        cost = self.price(owner[:, None], features, points, anchor[:, None]).sum(axis=1)
        changes = differs(points, self.problem.origins[owner]).sum(axis=1)
        cost += _OVER_THE_CAP * np.maximum(changes - self.problem.limits.max_changes[owner], 0)
        margin = self.problem.margins(points, owner)
        doubt = sum(witness.shortfall(points) for witness in self.witnesses)
        return Candidates(owner, points, anchor, margin, *self._losses(margin, doubt, cost))

    def sweep(self, parents: Candidates, lanes: Lanes) -> Sweep:
        margin = self.problem.sweep(parents.points, parents.owner, lanes)
        doubt = sum(witness.sweep(parents.points, lanes) for witness in self.witnesses)
        cost = self.lane_costs(parents, lanes)
        return Sweep(parents, lanes, margin, *self._losses(margin, doubt, cost))

    def lane_costs(self, parents: Candidates, lanes: Lanes) -> Floats:
        """The whole cost of each child; infinite for the padding."""
        point, feature = lanes.point[:, None], lanes.feature[:, None]
        owner, anchor, now = (
            parents.owner[point],
            parents.anchor[point],
            parents.points[point, feature],
        )
        padding = np.isnan(lanes.values)
        values = np.hstack([now, np.where(padding, now, lanes.values)])
        price = self.price(owner, feature, values, anchor)
        return np.where(padding, np.inf, parents.cost[point] - price[:, :1] + price[:, 1:])

    def _losses(
        self, margin: Floats, doubt: Floats | int, cost: Floats
    ) -> tuple[Floats, Floats, Floats]:
        invalid = margin <= 0
        shortfall = np.maximum(self.preference.aim - margin, 0) + doubt + _UNFINISHED * invalid
        loss = np.where(invalid, np.inf, cost + self.preference.caution * shortfall**2)
        return shortfall, cost, loss

    def note_misses(self, candidates: Candidates) -> None:
        within = candidates[self.changed(candidates).any(axis=1) & (self.excess(candidates) <= 0)]
        self.misses.note(within.owner, within.points, within.margin)

    def set_keys(self, candidates: Candidates) -> Ints:
        """A number that two candidates share when they change the same features."""
        return np.asarray(self.changed(candidates) @ self._keys)

    def best(self, candidates: Candidates, most: int, by: Floats | None = None) -> Candidates:
        """Each row's best candidates, by loss unless told, no two changing the same features."""
        by = candidates.loss if by is None else by
        keys = self.set_keys(candidates)
        order = np.lexsort((by, keys, candidates.owner))
        owner, keys = candidates.owner[order], keys[order]
        first = np.ones(len(order), bool)
        first[1:] = (owner[1:] != owner[:-1]) | (keys[1:] != keys[:-1])
        order = order[first & (by[order] < np.inf)]
        return candidates[order[least_of_each(candidates.owner[order], by[order], most)]]

    def bar(self, ranked: Candidates, place: int) -> Floats:
        """For each row, the loss of its candidate in that place; infinite if it has fewer."""
        bar = np.full(len(self.problem), np.inf)
        there = rank_in_group(ranked.owner) == place - 1
        bar[ranked.owner[there]] = ranked.loss[there]
        return bar
