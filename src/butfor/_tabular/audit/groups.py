"""The groups that `by` and `bands` make of a population, and each group's figures."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from butfor._core.audits import QUANTILES, SMALL_GROUP, Group
from butfor._core.errors import InputError, suggest
from butfor._core.glossary import Glossary, key_of
from butfor._core.plain import is_missing, plain
from butfor._report.figures import is_number
from butfor._report.grouping import Levels, columns_of, crossed, levels_of, usual_change
from butfor._report.terms import Terms
from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.constraints.rounding import clean, round_unit
from butfor._tabular.data.frozen import number_role
from butfor._tabular.data.guesses import some
from butfor._tabular.data.names import names_code
from butfor._tabular.data.schema import Schema
from butfor._tabular.data.spelling import listed, usual_spellings
from butfor._tabular.population import Recourse, least_efforts

MOST_GROUPS = 60
"""Enough for a nation's states. Their pairs already make 5,310 comparisons."""

_CURVE_POINTS = 20
"""At least, and at most five times as many."""

_CURVE_REACH = 0.98
"""The share of the efforts found that a curve spans. The rest would squeeze it into a corner."""


class Grouping(NamedTuple):
    columns: dict[Any, Levels]
    names: list[Any]
    labels: list[str]
    places: Ints
    """For each row, its group."""
    notes: list[str]


def grouping_of(table: pd.DataFrame, by: Any, bands: Any, schema: Schema, terms: Terms) -> Grouping:
    """Refuses what makes no usable groups, before any row is explained."""
    names, notes = columns_of(plain(by) if hasattr(by, "tolist") else by), list[str]()
    cuts = _cuts(bands, names)
    if not names:
        return Grouping({}, [None], ["everyone"], np.zeros(len(table), np.intp), notes)
    columns = {
        name: _levels(_column(table, name, schema), cuts.get(name, []), terms, notes)
        for name in names
    }
    whole = crossed(list(columns.values()))
    if len(whole.names) > MOST_GROUPS:
        sizes = " and ".join(f"{len(set(c.places))} of {name!r}" for name, c in columns.items())
        raise InputError(
            f"Crossing {sizes} makes {len(whole.names):,} groups, and an audit compares at most "
            f"{MOST_GROUPS}. Cross fewer columns, or use wider bands."
        )
    used = [[each.labels[at] for at in sorted(set(each.places))] for each in columns.values()]
    if math.prod(map(len, used)) > len(whole.names):
        empty = (label for cell in product(*used) if (label := ", ".join(cell)) not in whole.labels)
        count = math.prod(map(len, used)) - len(whole.names)
        more = f", nor {count - 1:,} more combinations" * (count > 1)
        notes.append(f"No row has {next(empty)}{more}. An empty group is not compared.")
    return Grouping(columns, whole.names, whole.labels, np.array(whole.places, np.intp), notes)


def _cuts(bands: Any, names: list[Any]) -> dict[Any, list[float]]:
    if not isinstance(bands, Mapping | None):
        raise InputError(f'bands must be a dict such as {{"age": [30, 50]}}, not {bands!r}.')
    found = {}
    for name, given in (bands or {}).items():
        if name not in names:
            raise InputError(f"There are bands for {name!r}, which is not in by. Add it there.")
        cuts = plain(given)
        cuts = cuts if isinstance(cuts, list) else [cuts]
        if not all(map(is_number, cuts)) or not any(map(math.isfinite, cuts)):
            raise InputError(
                f"The bands of {name!r} must be the numbers at which they start, such as "
                f"[30, 50], not {given!r}."
            )
        found[name] = sorted(set(filter(math.isfinite, cuts)))
    return found


def _column(table: pd.DataFrame, name: Any, schema: Schema) -> pd.Series:
    """A column of the rows, or a group of dummies as one."""
    if name in table:
        return table[name]
    groups = {f.name: f for f in schema.features if f.one_hot and set(f.columns) <= set(table)}
    if name not in groups:
        raise InputError(f"Column {name!r} is not in the rows. {suggest(name, [*table, *groups])}")
    flags = table[list(groups[name].columns)].eq(1).fillna(False).astype(bool)
    return flags.idxmax(axis=1).astype(object).where(flags.any(axis=1), None).rename(name)


def values_of(column: pd.Series) -> list[Any]:
    """Plain values, with None for a missing one and a band of `pandas.cut` as text."""
    return [cell if type(cell) in (str, int, bool) else _value(cell) for cell in column.tolist()]


def _value(cell: Any) -> Any:
    value = plain(str(cell) if isinstance(cell, pd.Interval | pd.Period) else cell)
    return None if is_missing(value) else value


def _levels(column: pd.Series, cuts: list[float], terms: Terms, notes: list[str]) -> Levels:
    name, values = column.name, values_of(column)
    if all(value is None for value in values):
        raise InputError(f"Column {name!r} is empty in every row, so it makes no groups.")
    if any(isinstance(value, list | dict) for value in values):
        raise InputError(f"Column {name!r} holds lists, and a row can be in only one group.")
    if spellings := usual_spellings(pd.Series(values, dtype=object)):
        values = [spellings.get(value, value) for value in values]
        notes.append(f"In {terms.label(name)}, read {listed(spellings)}.")
    numbers = pd.Series(list(filter(is_number, values)), name=name)
    if cuts and not any(terms.are_quantities(name, number) for number in numbers.tolist()):
        raise InputError(f"Bands need quantities, and column {name!r} holds none.")
    levels = levels_of(name, values, terms, cuts)
    if levels.is_quartered and (names_code(name) or number_role(numbers, numbers)):
        levels = levels_of(name, values, Terms(Glossary(columns={key_of(name): {"coded": True}})))
    if len(levels.names) > MOST_GROUPS:
        raise InputError(
            f"Column {name!r} has {len(levels.names):,} different values, and an audit compares at "
            f"most {MOST_GROUPS} groups. Merge the values, or give bands if they are quantities."
        )
    if levels.is_quartered:
        notes.append(f"{terms.label(name)} was cut at its quartiles. Give bands to choose others.")
    used = set(levels.places)
    empty = [label for place, label in enumerate(levels.labels) if place not in used]
    if isinstance(column.dtype, pd.CategoricalDtype) and not (cuts or levels.is_quartered):
        unused = values_of(column.cat.categories.difference(column.dropna()).to_series())
        empty += [f"{terms.label(name)} = {terms.value(name, level)}" for level in unused]
    if empty:
        notes.append(f"No row has {some(empty)}. An empty group is not compared.")
    return levels


def curve_efforts(efforts: Floats) -> tuple[float, ...]:
    """Round steps from 0 to where nearly all who have recourse are accepted."""
    found = efforts[np.isfinite(efforts)]
    if not len(found) or not (top := np.quantile(found, _CURVE_REACH, method="higher")):
        return ()
    step = round_unit(np.array(top / _CURVE_POINTS))
    return tuple(clean(step * np.arange(math.ceil(top / step) + 1), np.array(top)).tolist())


def group_of(
    name: Any,
    label: str,
    rows: Sequence[Recourse],
    ceiling: float | None,
    steps: Sequence[float],
    terms: Terms,
) -> Group:
    counts, efforts = Counter(row.standing for row in rows), least_efforts(rows)
    efforts = np.sort(efforts[~np.isnan(efforts)])
    ranks = np.ceil(np.array(QUANTILES) * len(efforts)).astype(int) - 1
    spread = efforts[ranks].tolist() if len(efforts) else [math.inf] * len(QUANTILES)
    has_mean = len(efforts) and ceiling is not None
    return Group(
        name,
        label,
        rows=len(rows) - counts["failed"],
        rejected=len(efforts),
        impossible=counts["impossible"],
        not_found=counts["not_found"],
        failed=counts["failed"],
        is_small=len(efforts) < SMALL_GROUP,
        effort=float(np.clip(efforts, 0, ceiling).mean()) if has_mean else None,
        quantiles=tuple(value if value < math.inf else None for value in spread),
        curve=tuple(np.searchsorted(efforts, steps, side="right").tolist()),
        usual_change=usual_change((change for row in rows for change in row.changes), terms),
    )
