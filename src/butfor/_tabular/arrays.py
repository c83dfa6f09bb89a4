"""The array types of this package, and the operations that its flat, ragged batches need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def differs(left: Floats, right: Floats) -> Bools:
    """Elementwise inequality, under which NaN equals NaN."""
    unequal = np.asarray(left != right)
    is_missing = np.isnan(right)
    return unequal & ~(is_missing & np.isnan(left)) if np.count_nonzero(is_missing) else unequal


def least_of_each(group: Ints, value: Floats, most: int) -> Ints:
    """The positions of each group's `most` least values, by group and then by value.

    Ties keep their order, so what is picked for one group never depends on the others.
    """
    order = np.lexsort((value, group))
    return order[rank_in_group(group[order]) < most]


def rank_in_group(sorted_groups: Ints) -> Ints:
    """0, 1, 2... within each run of equal values."""
    return np.arange(len(sorted_groups)) - sorted_groups.searchsorted(sorted_groups)
