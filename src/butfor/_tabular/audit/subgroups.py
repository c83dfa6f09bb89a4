"""Subgroups without recourse or with a wider gap: found on half the rows, confirmed on the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy

from butfor._core.audits import REST, Condition, Subgroup
from butfor._core.comparisons import Sample, mean_gap, share_gap
from butfor._report.audits.rules import description_text
from butfor._report.terms import Terms
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.audit.descriptions import Column, Description, best_description, members
from butfor._tabular.audit.gaps import SUBGROUP_ERROR
from butfor._tabular.audit.groups import Grouping

MOST_ROWS = 20_000
"""Of the searching half. More would only find what is too slight to matter."""

_LEAST_ROWS = 8
"""Of a description in the searching half, and of each side of a gap."""

_MOST_FOUND, _MOST_CONTRASTS = 3, 8
_LEAST_SCORE = 4.0
"""A weaker candidate would only use up error rate."""

_WIDER = 1.645
"""Standard errors by which a confirmed gap must exceed the gap elsewhere: one-sided, at 5%."""


@dataclass(frozen=True)
class SubgroupSearch:
    """The arrays, and the columns' bins, hold the rejected rows, in a random order."""

    columns: Sequence[Column]
    positions: Ints
    """In the population."""
    efforts: Floats
    ceiling: float | None
    grouping: Grouping
    terms: Terms

    def confirmed(self) -> tuple[Subgroup, ...]:
        """The confirming rows had no part in the choice, so only the few tests need correcting."""
        split = min(len(self.positions) // 2, MOST_ROWS)
        searching, confirming = np.split(np.arange(len(self.positions)), [split])
        lacking, wider = list(self._lacking(searching)), self._wider(searching)
        alpha = SUBGROUP_ERROR / max(len(lacking) + len(wider), 1)
        found, unclaimed = [], confirming
        for description in lacking:
            # A later one must not pass on the strength of the rows that it shares with an earlier.
            if self._confirm_lacking(description, unclaimed, alpha):
                found.append(self._confirm_lacking(description, confirming, alpha))
                unclaimed = unclaimed[~members(self.columns, description, unclaimed)]
        found += [self._confirm_wider(*candidate, confirming, alpha) for candidate in wider]
        return tuple(filter(None, found))

    def _lacking(self, rows: Ints) -> Iterator[Description]:
        """Each is sought among the rows that the earlier ones leave."""
        for _ in range(_MOST_FOUND):
            measures = np.array([np.ones(len(rows)), np.isinf(self.efforts[rows])])
            if not 0 < measures[1].sum() < len(rows):
                return
            score = partial(_concentration, measures.sum(axis=1))
            description, gain = best_description(self.columns, rows, measures, score)
            if gain < _LEAST_SCORE:
                return
            yield description
            rows = rows[~members(self.columns, description, rows)]

    def _wider(self, rows: Ints) -> list[tuple[Description, int]]:
        """For each large group against everyone else, where it is worst off."""
        sizes = np.bincount(self._places[rows], minlength=1)
        if self.ceiling is None or (sizes > 0).sum() < 2:
            return []
        usable = [
            at for at, each in enumerate(self.columns) if each.name not in self.grouping.columns
        ]
        columns, found = [self.columns[at] for at in usable], []
        for group in np.argsort(-sizes, kind="stable")[:_MOST_CONTRASTS].tolist():
            measures = self._moments(rows, group)
            score = partial(_widening, measures.sum(axis=1))
            description, gain = best_description(columns, rows, measures, score)
            if gain >= _LEAST_SCORE:
                found.append((-gain, tuple((usable[at], c) for at, c in description), group))
        return [(description, group) for _, description, group in sorted(found)[:_MOST_FOUND]]

    @property
    def _places(self) -> Ints:
        return self.grouping.places[self.positions]

    def _capped(self, rows: Ints) -> Floats:
        return np.minimum(self.efforts[rows], self.ceiling or 0)

    def _moments(self, rows: Ints, group: int) -> Floats:
        """For the group and then for everyone else: 1, the effort, and its square."""
        own, efforts = self._places[rows] == group, self._capped(rows)
        return np.array([side * efforts**power for side in (own, ~own) for power in range(3)])

    def _confirm_lacking(
        self, description: Description, rows: Ints, alpha: float
    ) -> Subgroup | None:
        inside, lacks = members(self.columns, description, rows), np.isinf(self.efforts[rows])
        if inside.all() or not inside.any():
            return None
        own, rest = ((int(lacks[side].sum()), int(side.sum())) for side in (inside, ~inside))
        conditions, text = self._worded(description)
        gap = share_gap((text, REST), "no_recourse", own, rest, alpha)
        figures = own[0] / own[1], rest[0] / rest[1]
        found = Subgroup(text, conditions, gap, figures, None, *self._people(description, rows))
        return found if gap.low > 0 else None

    def _confirm_wider(
        self, description: Description, group: int, rows: Ints, alpha: float
    ) -> Subgroup | None:
        inside, moments = members(self.columns, description, rows), self._moments(rows, group)
        sums, totals = moments[:, inside].sum(axis=1), moments.sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            if not _widening(totals, sums[:, None])[0] > _WIDER**2 / 2:
                return None
        is_own: Bools = self._places[rows] == group
        own, rest = (Sample.of(self._capped(rows[inside & side])) for side in (is_own, ~is_own))
        names = self.grouping.names
        other: Any = names[1 - group] if len(names) == 2 else REST
        gap = mean_gap((names[group], other), "effort", own, rest, alpha, self.ceiling or 0)
        conditions, text = self._worded(description)
        elsewhere, people = float(_gap(totals - sums)[0]), self._people(description, rows)
        found = Subgroup(text, conditions, gap, (own.mean, rest.mean), elsewhere, *people)
        return found if gap.low > 0 else None

    def _worded(self, description: Description) -> tuple[tuple[Condition, ...], str]:
        conditions = tuple(self.columns[at].conditions[place] for at, place in description)
        return conditions, description_text(conditions, self.terms)

    def _people(self, description: Description, rows: Ints) -> tuple[int, tuple[int, ...]]:
        inside = members(self.columns, description, np.arange(len(self.positions)))
        return int(inside[rows].sum()), tuple(sorted(self.positions[inside].tolist()))


def _concentration(totals: Floats, sums: Floats) -> Floats:
    """The binomial log-likelihood ratio, where recourse is lacking far more often than outside."""

    def fit(size: Floats, count: Floats) -> Floats:
        return np.asarray(xlogy(count, count / size) + xlogy(size - count, 1 - count / size))

    outside = totals[:, None] - sums
    share, usual = sums[1] / sums[0], outside[1] / outside[0]
    matters = (sums[0] >= _LEAST_ROWS) & (share >= np.minimum(2 * usual, (1 + usual) / 2))
    return np.where(matters, fit(*sums) + fit(*outside) - fit(*totals), -np.inf)


def _gap(sums: Floats) -> tuple[Floats, Floats]:
    """From `_moments`, the difference of the two means, and its variance."""
    size, total, squares = sums[:3] + sums[3:]
    variance = (squares / size - (total / size) ** 2) * (1 / sums[0] + 1 / sums[3])
    return sums[1] / sums[0] - sums[4] / sums[3], variance


def _widening(totals: Floats, sums: Floats) -> Floats:
    """Half the squared z of the gap inside less the gap outside, where it is the wider."""
    outside = totals[:, None] - sums
    (gap, variance), (elsewhere, other_variance) = _gap(sums), _gap(outside)
    fewest = np.min([sums[0], sums[3], outside[0], outside[3]], axis=0)
    matters = (fewest >= _LEAST_ROWS) & (gap > 1e-9) & (gap > 1.5 * elsewhere)
    noise = np.maximum(variance + other_variance, 1e-12)
    return np.where(matters, (gap - elsewhere) ** 2 / noise / 2, -np.inf)
