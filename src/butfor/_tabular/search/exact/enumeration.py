"""The exact search that needs no knowledge of the model: try every change, cheapest first.

It honours checks and derived columns in full, and so serves where a relaxation falls short. But it
reaches only as far as its budget of rows, and nowhere along a continuous number.
"""

import time
from collections.abc import Sequence

import numpy as np

from butfor._core.errors import ModelError, UnavailableError
from butfor._tabular.arrays import Floats
from butfor._tabular.problem import Problem
from butfor._tabular.search.exact.domains import Domain
from butfor._tabular.search.exact.findings import Finding, are_answers

MOST_ROWS = 50_000
"""Changed rows that the model is asked about, for one row."""

_FIRST_BLOCK = 256
"""Blocks double from this size, so that a near answer costs few rows and a far one few calls."""


def enumerated(
    problem: Problem,
    row: int,
    domains: Sequence[Domain],
    *,
    fewest: bool,
    all_or_none: bool,
    deadline: float,
) -> Finding:
    """Nothing is shown where a column is continuous, or the model fails on a changed row."""
    domains = [domain for domain in domains if not domain.is_derived]
    if any(domain.is_continuous for domain in domains):
        return Finding()
    most, budget = min(int(problem.bounds.max_changes[row]), len(domains)), MOST_ROWS
    for limit in range(1, most + 1) if fewest else [most]:
        points, costs, radius = _ball(problem, row, domains, limit, budget, exactly=fewest)
        if all_or_none and radius < np.inf:
            return Finding(0.0, limit if fewest else None)
        changes, start, size = limit if fewest else None, 0, _FIRST_BLOCK
        while start < len(points):
            if time.monotonic() >= deadline:
                return Finding(float(costs[start]), changes)
            block = points[start : start + size]
            try:
                accepted = np.flatnonzero(are_answers(problem, block, np.full(len(block), row)))
            except UnavailableError:
                raise
            except ModelError:
                return Finding()
            if len(accepted):
                return Finding(float(costs[start + accepted[0]]), changes, block[accepted[0]])
            start, size = start + size, 2 * size
        if radius < np.inf:
            return Finding(radius, changes)
        budget = max(budget - len(points), 1)
    return Finding(np.inf)


def _ball(
    problem: Problem, row: int, domains: Sequence[Domain], limit: int, budget: int, *, exactly: bool
) -> tuple[Floats, Floats, float]:
    """Every point with up to `limit` changes that costs less than some radius, cheapest first.

    Also gives their costs, and the radius: the widest that keeps to the budget, or infinity.
    """
    points, costs, changes = problem.origins[[row]], np.zeros(1), np.zeros(1, np.intp)
    radius = np.inf
    for domain in domains:
        # A column that is cut short here has too many values for the radius to pass the last.
        values = domain.nearest(budget + 1 + len(domain.special))
        prices = problem.effort(np.array([row]), np.array([domain.position]), values)
        if domain.is_apart and len(values) > budget:
            prices = np.full(len(values), min(prices.min(), _least(problem, row, domain)))
        order = np.argsort(prices, kind="stable")
        values, prices, parents = values[order], prices[order], np.flatnonzero(changes < limit)
        radius = _affordable(costs, costs[parents], prices, radius, budget)
        counts = np.searchsorted(prices, radius - costs[parents])
        parent = np.repeat(parents, counts)
        option = np.arange(len(parent)) - np.repeat(counts.cumsum() - counts, counts)
        children, stays = points[parent], costs < radius
        children[:, domain.position] = values[option]
        points = np.vstack([points[stays], children])
        costs = np.append(costs[stays], costs[parent] + prices[option])
        changes = np.append(changes[stays], changes[parent] + 1)
    wanted = np.flatnonzero(changes == limit if exactly else changes > 0)
    wanted = wanted[np.lexsort((changes[wanted], costs[wanted]))]
    return points[wanted], costs[wanted], radius


def _least(problem: Problem, row: int, domain: Domain) -> float:
    ends = np.array([domain.low, domain.high])
    return float(problem.effort(np.array([row]), np.array([domain.position]), ends).min())


def _affordable(costs: Floats, parents: Floats, prices: Floats, radius: float, most: int) -> float:
    """The radius, narrowed until the points and their children within it are at most `most`."""

    def count(within: float) -> int:
        return int((costs < within).sum() + np.searchsorted(prices, within - parents).sum())

    if count(radius) <= most:
        return radius
    low, high = 0.0, min(radius, 2 * (costs.max() + prices.max(initial=0)))
    while high - low > 1e-9 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if count(middle) <= most else (low, middle)
    return low
