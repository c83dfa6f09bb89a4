"""A row's menu: the exact search, once for each small set of its free columns."""

import copy
import math
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from butfor._core.errors import InputError
from butfor._core.menus import MenuItem
from butfor._core.results import Result
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.data.inputs import Row
from butfor._tabular.reference.sample import Reference
from butfor._tabular.search.exact.domains import widest
from butfor._tabular.solve import make_problem, solve
from butfor._tabular.verify import TableOptions

MOST_SETS = 25_000
"""About a minute of search. Fifty columns have 20,875 sets of up to three."""

_SETS_AT_ONCE = 128
"""Each has rules of its own, and a batch slows with the square of their number."""


def menu_of(
    reference: Reference, row: Row, rules: CompiledRules, most: int, options: TableOptions
) -> tuple[Result, list[MenuItem]]:
    """Where the row stands, and an item for each set of up to `most` columns."""
    free = np.flatnonzero(widest(make_problem(reference, [row], [rules]).bounds).free[0]).tolist()
    sizes = range(1, min(most, rules.max_changes, len(free)) + 1)
    if (count := sum(math.comb(len(free), size) for size in sizes)) > MOST_SETS:
        raise InputError(
            f"With max_changes={most}, this row's {len(free)} free columns make {count:,} sets, "
            f"and a menu holds at most {MOST_SETS:,}. Lower max_changes, or make columns fixed."
        )
    standing = solve(make_problem(reference, [row], [_only(rules, ())]), options)[0]
    sets = (each for size in sizes for each in combinations(free, size))
    items, notes = [], dict.fromkeys(standing.notes)
    while standing.status != "nothing_to_explain" and (block := list(islice(sets, _SETS_AT_ONCE))):
        problem = make_problem(reference, [row] * len(block), [_only(rules, s) for s in block])
        for positions, result in zip(block, solve(problem, options), strict=True):
            names = tuple(reference.schema.features[position].name for position in positions)
            items.append(MenuItem(names, next(iter(result.counterfactuals), None), result.proof))
            notes |= dict.fromkeys(result.notes)
    return replace(standing, proof=None, notes=tuple(notes)), items


def _only(rules: CompiledRules, positions: tuple[int, ...]) -> CompiledRules:
    narrowed = copy.copy(rules)
    narrowed.free = rules.free & np.isin(np.arange(len(rules.free)), positions)
    return narrowed
