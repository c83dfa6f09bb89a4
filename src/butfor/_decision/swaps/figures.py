"""From each version's score to the gaps, flips and placebos of an audit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from butfor._core.swaps import Comparison, SwapGroup, SwappedText, TermEffect
from butfor._decision.swaps.statistics import (
    GAP_ERROR,
    TERM_ERROR,
    Exchange,
    Floats,
    by_frame,
    paired_gap,
    spread_of_gap,
    term_spread,
)
from butfor._decision.swaps.versions import VERSIONS, Plan, pairs_of

_MOST_LARGEST = 10
_NEGLIGIBLE = 1e-6


class Figures:
    """Its arrays run over the texts that were decided, the groups and the two versions."""

    def __init__(
        self,
        names: Sequence[Any],
        texts: Sequence[SwappedText],
        plans: Sequence[Plan],
        target: Any,
        *,
        are_labels: bool,
    ) -> None:
        self._names, self._are_labels = names, are_labels
        self._positions = np.array([at for at, text in enumerate(texts) if text.versions])
        versions = [version for text in texts for version in text.versions]
        shape = (len(self._positions), len(names), VERSIONS)
        self._scores = np.array([v.score for v in versions], dtype=float).reshape(shape)
        self._reached = np.array([v.decision == target for v in versions]).reshape(shape)
        self._wordings = [pairs_of(plans[at].wordings) for at in self._positions]
        frames = [plans[at].frame for at in self._positions]
        self._frames = np.unique(frames, return_inverse=True)[1]
        self._means = _mean_of_versions(self._scores)
        self._leads = self._scores[:, :, 0] - self._scores[:, :, 1]

    @property
    def distinct(self) -> int:
        return int(self._frames.max()) + 1

    def groups(self) -> tuple[SwapGroup, ...]:
        reached = _mean_of_versions(np.where(np.isnan(self._scores), np.nan, self._reached))
        return tuple(
            SwapGroup(
                name,
                self._mean(self._means[:, at]),
                self._mean(reached[:, at]),
                int(np.isnan(self._scores[:, at]).sum()),
                any(own[at][0].text != own[at][1].text for own in self._wordings),
            )
            for at, name in enumerate(self._names)
        )

    def comparisons(self) -> tuple[Comparison, ...]:
        """The significant gaps first, and then the widest."""
        everyone = range(len(self._names))
        pairs, found = list(combinations(everyone, 2)), []
        term = term_spread(each for at in everyone for _, each in self._exchanges(at))
        weights = list(map(self._weights, everyone))
        for one, two in pairs:
            differences, alpha = self._means[:, one] - self._means[:, two], GAP_ERROR / len(pairs)
            fixed = self._compare(one, two, differences, alpha)
            gap = paired_gap(
                fixed.gap.groups,
                by_frame(differences, self._frames),
                alpha,
                are_labels=self._are_labels,
                terms=spread_of_gap(weights[one], weights[two], term),
            )
            depends = fixed.gap.significant and not gap.significant
            found.append(replace(fixed, gap=gap, depends_on_terms=depends))
        return tuple(sorted(found, key=lambda c: (not c.gap.significant, -abs(c.gap.difference))))

    def placebos(self) -> tuple[Comparison, ...]:
        alpha = TERM_ERROR / len(self._names)
        return tuple(
            self._compare(at, at, self._leads[:, at], alpha) for at in range(len(self._names))
        )

    def terms(self) -> tuple[TermEffect, ...]:
        """Each term against the others of its group, in the same texts. The lowest comes first."""
        leads: dict[tuple[int, str], dict[int, float]] = defaultdict(dict)
        for group in range(len(self._names)):
            for row, (first, second, lead) in self._exchanges(group):
                for term in set(first) ^ set(second):
                    leads[group, term][row] = lead if term in first else -lead
        effects = []
        for (group, term), own in leads.items():
            values = by_frame(np.array(list(own.values())), self._frames[list(own)])
            names = (term, self._names[group])
            gap = paired_gap(names, values, TERM_ERROR / len(leads), are_labels=self._are_labels)
            effects.append((group, gap.difference, term, TermEffect(gap, len(own))))
        return tuple(effect for *_, effect in sorted(effects))

    def _compare(self, one: int, two: int, differences: Floats, alpha: float) -> Comparison:
        """Flips and movement set one version against one, so a swap and a placebo are alike."""
        ours, theirs = ([0], [1]) if one == two else ([0, 1], [0, 1])
        moves = self._scores[:, one, ours] - self._scores[:, two, theirs]
        first, second = self._reached[:, one, ours], self._reached[:, two, theirs]
        ways = [np.where(np.isnan(moves), np.nan, way) for way in (first > second, first < second)]
        shares = [self._mean(_mean_of_versions(way)) or 0.0 for way in ways]
        flipped = [tuple(self._positions[(way == 1).any(axis=1)].tolist()) for way in ways]
        names = self._names[one], self._names[two]
        values, sizes = by_frame(differences, self._frames), np.nan_to_num(abs(differences))
        order = np.argsort(-sizes, kind="stable")
        order = order[np.sort(np.unique(self._frames[order], return_index=True)[1])]
        largest = order[sizes[order] > _NEGLIGIBLE][:_MOST_LARGEST]
        return Comparison(
            paired_gap(names, values, alpha, are_labels=self._are_labels),
            texts=int((~np.isnan(differences)).sum()),
            flips=(shares[0], shares[1]),
            only_first=flipped[0],
            only_second=flipped[1],
            movement=self._mean(_mean_of_versions(abs(moves))),
            largest=tuple(self._positions[largest].tolist()),
        )

    def _mean(self, values: Floats) -> float | None:
        means = by_frame(values, self._frames)
        return float(means.mean()) if len(means) else None

    def _exchanges(self, group: int) -> Iterator[tuple[int, Exchange]]:
        for row in np.flatnonzero(~np.isnan(self._leads[:, group])).tolist():
            first, second = self._wordings[row][group]
            yield row, Exchange(first.drawn, second.drawn, float(self._leads[row, group]))

    def _weights(self, group: int) -> dict[str, float]:
        weights: dict[str, float] = defaultdict(float)
        for own in self._wordings:
            for term in (term for wording in own[group] for term in wording.drawn):
                weights[term] += 1 / VERSIONS / len(self._wordings)
        return weights


def _mean_of_versions(values: Floats) -> Floats:
    counts = (~np.isnan(values)).sum(axis=-1)
    means: Floats = np.nansum(values, axis=-1) / np.where(counts, counts, np.nan)
    return means
