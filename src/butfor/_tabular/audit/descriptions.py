"""Short descriptions of rows, such as "renters under 30", and a beam search for the best."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from butfor._core.audits import Condition
from butfor._report.figures import is_number
from butfor._report.terms import Terms
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.audit.groups import values_of

_MOST_CUTS, _MOST_LEVELS = 100, 60
"""Of one column. A level that is rarer than the sixtieth is too rare to confirm."""

_MOST_CONDITIONS, _BEAM = 3, 12

_PER_DIGIT = 0.3
"""In log-likelihood: where the rows cannot tell 30 from 29, the rounder cut wins."""

Score = Callable[[Floats], Floats]
"""From the sums of some measures within each description, to its log-likelihood ratio."""


class Column(NamedTuple):
    """A column's values sorted into bins, and the conditions that can be put on it."""

    name: Any
    bins: Ints
    """For each row."""
    conditions: list[Condition]
    spans: Ints
    """For each condition: its first bin, the bin past its last, and 1 if it means all others."""
    prices: Floats


Description = tuple[tuple[int, int], ...]
"""Positions of a column and of one of its conditions."""


def columns_to_search(table: pd.DataFrame, skipped: Collection[Any], terms: Terms) -> list[Column]:
    found = (_column(table[name], terms) for name in table if name not in skipped)
    return [column for column in found if column.conditions]


def _distinct(column: pd.Series, terms: Terms) -> tuple[Ints, list[Any], Floats]:
    """Each row's code, which is -1 for a missing value; the values; and those that are amounts."""
    if column.dtype.kind in "iuf" and terms.is_only_quantities(column.name):
        codes, numbers = pd.factorize(column)
        return codes, numbers.tolist(), numbers.to_numpy(float)
    values = [str(v) if isinstance(v, list | dict) else v for v in values_of(column)]
    codes, found = pd.factorize(pd.Series(values, dtype=object))
    amounts = [
        v if is_number(v) and terms.are_quantities(column.name, v) else np.nan for v in found
    ]
    return codes, found.tolist(), np.array(amounts, float)


def _column(column: pd.Series, terms: Terms) -> Column:
    name, (codes, found, amounts) = column.name, _distinct(column, terms)
    distinct, counts = [*found, None], np.bincount(codes % (len(found) + 1))
    amounts = np.append(amounts, np.nan)
    is_amount = np.isfinite(amounts) & (np.isfinite(amounts).sum() > 2)
    cuts = _cuts(amounts[codes][is_amount[codes]]) if is_amount.any() else {}
    others = np.flatnonzero((counts > 1) & ~is_amount[: len(counts)]).tolist()
    levels = sorted(others, key=lambda at: (-counts[at], str(distinct[at])))[:_MOST_LEVELS]
    # The bins are the stretches between the cuts, then the levels, then all else.
    size = len(cuts) + len(levels) + 2
    bin_of = np.where(is_amount, np.searchsorted(list(cuts), amounts, side="right"), size - 1)
    bin_of[levels] = len(cuts) + 1 + np.arange(len(levels))
    tests: list[tuple[Any, ...]] = []
    for place, (cut, digits) in enumerate(cuts.items(), 1):
        tests.append((Condition(name, "<", cut), (0, place, 0), _PER_DIGIT * digits))
        tests.append((Condition(name, ">=", cut), (place, len(cuts) + 1, 0), _PER_DIGIT * digits))
    for at in levels if len(found) + (codes < 0).any() > 1 else ():
        own = bin_of[at], bin_of[at] + 1
        tests.append((Condition(name, "==", distinct[at]), (*own, 0), 0.0))
        tests.append((Condition(name, "!=", distinct[at]), (*own, 1), _PER_DIGIT))
    conditions, spans, prices = ([test[part] for test in tests] for part in range(3))
    return Column(name, bin_of[codes], conditions, np.array(spans), np.array(prices))


def _cuts(amounts: Floats) -> dict[float, float]:
    """The roundest number between each two percentiles, with its count of digits."""
    edges = np.unique(np.quantile(amounts, np.linspace(0, 1, _MOST_CUTS + 1), method="lower"))
    return dict(_roundest(low, high) for low, high in pairwise(edges.tolist()))


def _roundest(low: float, high: float) -> tuple[float, float]:
    """Above `low`, and at most `high`. A last digit of 5 counts as half a digit."""
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(13):
        for multiple in (5, 1):
            unit = multiple * 10.0 ** (top + 1 - digits)
            cut = float(f"{math.floor(high / unit + 1e-9) * unit:.14g}")
            if low < cut <= high:
                return int(cut) if cut.is_integer() else cut, digits - (multiple == 5) / 2
    return high, 13


def members(columns: Sequence[Column], description: Description, rows: Ints) -> Bools:
    inside = np.ones(len(rows), bool)
    for place, condition in description:
        (first, end, is_negated), bins = columns[place].spans[condition], columns[place].bins[rows]
        inside &= ((bins >= first) & (bins < end)) != is_negated
    return inside


def best_description(
    columns: Sequence[Column], rows: Ints, measures: Floats, score: Score
) -> tuple[Description, float]:
    """`measures` has a line for each measure and a column for each of the `rows`.

    Each condition after the first must gain as much as the best of so many would by chance.
    """
    if not columns:
        return (), -np.inf
    # All the columns' bins are numbered in one run, so that one running sum serves every condition.
    offsets = np.cumsum([0, *(max(c.bins.max() + 1, c.spans[:, 1].max()) for c in columns)])
    bins = np.column_stack([column.bins[rows] for column in columns]) + offsets[:-1]
    starts = np.cumsum([0, *(len(column.conditions) for column in columns)])
    first, end, is_negated = np.concatenate([column.spans for column in columns]).T
    first, end = (each + np.repeat(offsets[:-1], np.diff(starts)) for each in (first, end))
    prices, price = np.concatenate([c.prices for c in columns]), math.log(starts[-1] + 1)
    scores: dict[Description, float] = {(): -np.inf}

    @cache
    def extensions(parent: Description) -> dict[Description, float]:
        """The parent with each column's best condition."""
        inside = members(columns, parent, rows)
        own, weights = bins[inside].ravel() + 1, measures[:, inside]
        in_bins = [np.bincount(own, w.repeat(len(columns)), offsets[-1] + 1) for w in weights]
        running = np.cumsum(in_bins, axis=1, dtype=float)
        sums = running[:, end] - running[:, first]
        sums = np.where(is_negated, weights.sum(axis=1)[:, None] - sums, sums)
        with np.errstate(divide="ignore", invalid="ignore"):
            gains = np.nan_to_num(score(sums), nan=-np.inf, neginf=-np.inf) - prices
        paid = sum(price + columns[place].prices[condition] for place, condition in parent)
        return {
            tuple(sorted([*parent, (place, best)])): float(each[best] - paid)
            for place, each in enumerate(np.split(gains, starts[1:-1]))
            if each[best := int(each.argmax())] > -np.inf and (place, best) not in parent
        }

    beam: list[Description] = [()]
    for _ in range(_MOST_CONDITIONS):
        found = dict(each for parent in beam for each in extensions(parent).items())
        scores |= found
        beam = sorted(found, key=lambda each: -found[each])[:_BEAM]
    # A cut that was chosen before the other conditions is seldom the best one beside them.
    for _ in range(_MOST_CONDITIONS):
        for leader in sorted(scores, key=lambda each: -scores[each])[:_MOST_CONDITIONS]:
            for at in range(len(leader)):
                scores |= extensions(leader[:at] + leader[at + 1 :])
    return max(scores.items(), key=lambda pair: pair[1])
