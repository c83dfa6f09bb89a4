"""The objective: what a candidate costs, how far it falls short, and so its loss."""

from collections.abc import Sequence

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints, differs, least_of_each, rank_in_group
from butfor._tabular.problem import Misses, Problem, Scans
from butfor._tabular.search.candidates import Candidates, Sweep
from butfor._tabular.search.preferences import Preference
from butfor._tabular.search.surrogates import Surrogate
from butfor._tabular.survival import Outlook, retraining_for

_OVER_THE_CAP = 1e6
"""The cost of each change beyond `max_changes`. A start may have such changes; an answer not."""

_WIDE = 20
"""On a table wider than this, a feature's whole range is a tiny distance, but a change is still a
chore: its price falls no further."""

_UNFINISHED = 0.01
"""The least shortfall of an invalid point, so that a tie still has something left to gain."""

_LACKING_LEAD = 1.0
"""The price, in whole features, of lacking one standard deviation of the refits' scatter. That is
several times what it usually takes to gain one, so survival is bought unless it costs the earth."""

_CHANGES_A_LEAD = 10
"""Under `few_changes` a change outweighs any distance, so survival is priced in changes too."""


class Objective:
    """A preference's loss. Every call that a search makes of the model passes through here."""

    def __init__(
        self,
        problem: Problem,
        preference: Preference,
        surrogates: Sequence[Surrogate] = (),
        anchors: Floats | None = None,
        centre: Floats | None = None,
    ) -> None:
        self.problem, self.preference = problem, preference
        self.surrogates, self.anchors, self._centre = surrogates, anchors, centre
        self.misses = Misses(problem)
        self._schema = schema = problem.reference.schema
        costs = problem.bounds.cost
        # Only the costs' ratios matter: the middle one is taken as 1.
        middle = np.sort(costs, axis=1)[:, (costs.shape[1] - 1) // 2, None]
        # Prices are in shares of the Gower distance, whichever the kind of effort.
        unit = 1 if problem.effort_kind == "range" else schema.size
        self._weight = preference.nearness / middle[:, 0] / unit
        self.per_change = np.full(len(problem), preference.per_change / min(schema.size, _WIDE))
        if preference.anchor != "none":
            self.per_change[:] = preference.per_change / schema.size
        if preference.fewest_first:
            self.per_change = 2 * preference.nearness * (costs / middle).sum(axis=1) / schema.size
        wanted = int(problem.wanted[0])
        self._retraining = (
            retraining_for(problem.reference, wanted) if preference.survival else None
        )
        # Where the number of changes comes first, survival must still be worth one more.
        self._gap_price = _LACKING_LEAD * (1 / schema.size + _CHANGES_A_LEAD * self.per_change)
        self._keys = problem.reference.cached(
            "keys", lambda: np.random.default_rng(0).integers(2**62, size=costs.shape[1])
        )

    def price(self, owner: Ints, feature: Ints, values: Floats, anchor: Ints | None) -> Floats:
        """What it costs for features to hold values. The arguments broadcast."""
        effort = self.problem.effort(owner, feature, values)
        price = effort * self._weight[owner] + (effort > 0) * self.per_change[owner]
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
        most = self.problem.bounds.max_changes[candidates.owner]
        return np.asarray(self.changed(candidates).sum(axis=1) - most)

    def evaluate(self, owner: Ints, points: Floats, anchor: Ints | None = None) -> Candidates:
        anchor = np.zeros_like(owner) if anchor is None else anchor
        changed = differs(points, self.problem.origins[owner])
        # Only an anchor puts a price on a value that stays.
        line, feature = np.nonzero(changed | (self.anchors is not None))
        prices = self.price(owner[line], feature, points[line, feature], anchor[line])
        cost, changes = np.bincount(line, prices, len(points)).astype(float), changed.sum(axis=1)
        cost += _OVER_THE_CAP * np.maximum(changes - self.problem.bounds.max_changes[owner], 0)
        if self._retraining is None:
            margin, refits = self.problem.margins(points, owner), None
        else:
            margin, refits = self._retraining.outlook(self.problem, points, owner)
        whole = self.problem.completed(points, owner) if self.surrogates else points
        doubt = sum(surrogate.shortfall(whole) for surrogate in self.surrogates)
        losses = self._losses(owner, margin, doubt, refits, cost)
        return Candidates(owner, points, anchor, margin, *losses)

    def sweep(self, parents: Candidates, scans: Scans, cost: Floats | None = None) -> Sweep:
        """`cost` is that of `scan_costs`, if the caller has it already."""
        swept = parents.points, parents.owner, scans
        if self._retraining is None:
            margin, refits = self.problem.sweep(*swept), None
        else:
            margin, refits = self._retraining.sweep(self.problem, *swept)
        doubt = sum(each.sweep(self.problem, parents, scans) for each in self.surrogates)
        cost = self.scan_costs(parents, scans) if cost is None else cost
        owner = parents.owner[scans.point, None]
        return Sweep(parents, scans, margin, *self._losses(owner, margin, doubt, refits, cost))

    def scan_costs(self, parents: Candidates, scans: Scans) -> Floats:
        """The whole cost of each child; infinite for the padding."""
        point, feature = scans.point[:, None], scans.feature[:, None]
        owner, anchor, now = (
            parents.owner[point],
            parents.anchor[point],
            parents.points[point, feature],
        )
        padding = np.isnan(scans.values)
        values = np.concatenate([now, np.where(padding, now, scans.values)], axis=1)
        price = self.price(owner, feature, values, anchor)
        return np.where(padding, np.inf, parents.cost[point] - price[:, :1] + price[:, 1:])

    def _losses(
        self, owner: Ints, margin: Floats, doubt: Floats | int, refits: Outlook | None, cost: Floats
    ) -> tuple[Floats, Floats, Floats]:
        invalid = margin <= 0
        shortfall = np.maximum(self.preference.aim - margin, 0) + doubt + _UNFINISHED * invalid
        loss = np.where(invalid, np.inf, cost + self.preference.caution * shortfall**2)
        if refits is not None and self.preference.survival is not None:
            gap = refits.gap(self.preference.survival)
            shortfall, loss = shortfall + gap, loss + self._gap_price[owner] * gap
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

    def loss_to_beat(self, ranked: Candidates, place: int) -> Floats:
        """For each row, the loss of its candidate in that place; infinite if it has fewer."""
        to_beat = np.full(len(self.problem), np.inf)
        there = rank_in_group(ranked.owner) == place - 1
        to_beat[ranked.owner[there]] = ranked.loss[there]
        return to_beat
