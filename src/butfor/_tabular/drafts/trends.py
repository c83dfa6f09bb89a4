"""Which numbers lead towards the commoner of two outcomes by rising, and which by falling."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.plain import plain
from butfor._tabular.arrays import Floats
from butfor._tabular.data.schema import Schema
from butfor._tabular.drafts.formulas import MOST_COLUMNS, Formula

_CLEAR = 3
"""In standard errors."""


@dataclass(frozen=True)
class Trends:
    outcome: Any
    higher: list[Any]
    lower: list[Any]


def trends_in(
    schema: Schema, points: Floats, labels: pd.Series, formulas: Sequence[Formula]
) -> Trends | None:
    """By one regression on the columns' ranks. None unless there are two outcomes.

    Taken alone, debt may seem to help, since the rich have more of it. Derived columns are left
    out, so that those that they follow from get their effect.
    """
    counts, derived = labels.value_counts(), {formula.column for formula in formulas}
    numbers = np.flatnonzero(schema.is_number)
    numbers = numbers[[schema.features[at].name not in derived for at in numbers]][:MOST_COLUMNS]
    if len(counts) != 2 or not 0 < 10 * len(numbers) < counts.sum():
        return None
    known = labels.notna().to_numpy()
    table = pd.DataFrame(schema.quantities(points[known])[:, numbers]).rank(pct=True)
    ranks = (table - table.mean()).fillna(0).to_numpy()
    is_usual = labels[known].isin(counts.index[:1]).to_numpy(float)
    inverse = np.linalg.pinv(ranks.T @ ranks, hermitian=True)
    slopes = inverse @ (ranks.T @ is_usual)
    errors = np.sqrt(inverse.diagonal().clip(1e-12) * is_usual.var())
    higher, lower = (
        [schema.features[at].name for at in numbers[way * slopes > _CLEAR * errors]]
        for way in (1, -1)
    )
    return Trends(plain(counts.index[0]), higher, lower)
