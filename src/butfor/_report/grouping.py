"""Sorting rows into groups by one or more columns, for a summary and for an audit."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median, quantiles
from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._core.plain import is_missing
from butfor._core.results import FeatureChange
from butfor._report import wording
from butfor._report.figures import is_number
from butfor._report.terms import Terms

MOST_NUMERIC_GROUPS = 12
"""A number with more values than months is a quantity, and is grouped by quartile."""


class Levels(NamedTuple):
    """One column's groups, in their order. A band of the user's may be empty."""

    names: list[Any]
    """A value as it stands, or a band in words."""
    labels: list[str]
    """The same with the column's name, such as "sex = F" or "age under 30"."""
    places: list[int]
    """For each row, its group."""
    is_quartered: bool = False


def columns_of(by: Any) -> list[Any]:
    """`by` is None, a column or a list of them."""
    columns = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
    for column in columns:
        if not isinstance(column, str | int | float):
            raise InputError(f"by takes the names of columns, not a {type(column).__name__}.")
    return list(dict.fromkeys(columns))


def levels_of(
    column: Any, values: Sequence[Any], terms: Terms, cuts: Sequence[float] = ()
) -> Levels:
    """`values` are plain. With `cuts`, which rise, each one starts a band."""
    label = terms.label(column)
    numbers = {v for v in set(filter(is_number, values)) if terms.are_quantities(column, v)}
    amounts = [value for value in values if is_number(value) and value in numbers]
    is_quartered = not cuts and len(numbers) > MOST_NUMERIC_GROUPS
    bands: list[str] = []
    band_of: dict[Any, int] = {}
    if cuts:
        bands = _band_names(column, cuts, all(number % 1 == 0 for number in numbers), terms)
        band_of = {number: bisect_right(cuts, number) for number in numbers}
    elif is_quartered:
        bands, band_of = _quarters(column, amounts, terms)
    keys = [_key(value) for value in values]
    others = {key: value for key, value in zip(keys, values, strict=True) if key[1] not in band_of}
    place_of = {key: place for place, key in enumerate(sorted(others), len(bands))}
    names = [others[key] for key in place_of]
    labels = [f"{label} {band}" for band in bands]
    labels += [f"{label} = {terms.value(column, name)}" for name in names]
    places = [place_of[key] if key in place_of else band_of[key[1]] for key in keys]
    return Levels([*bands, *names], labels, places, is_quartered)


def _key(value: Any) -> tuple[int, Any]:
    """Numbers, then text, then the missing value."""
    return (0, value) if is_number(value) else (1 + is_missing(value), wording.value(value))


def _band_names(column: Any, cuts: Sequence[float], is_whole: bool, terms: Terms) -> list[str]:
    def shown(number: float) -> str:
        return terms.value(column, int(number) if number % 1 == 0 else number)

    def between(low: float, high: float) -> str:
        if is_whole and low % 1 == high % 1 == 0 and high <= 200:  # As for ages and counts.
            return " to ".join(dict.fromkeys([shown(low), shown(high - 1)]))
        return f"{shown(low)} to under {shown(high)}"

    middle = [between(*pair) for pair in pairwise(cuts)]
    return [f"under {shown(cuts[0])}", *middle, f"{shown(cuts[-1])} or more"]


def _quarters(column: Any, amounts: list[Any], terms: Terms) -> tuple[list[str], dict[Any, int]]:
    cuts, members = sorted(set(quantiles(amounts, method="inclusive"))), defaultdict(list)
    for number in sorted(set(amounts)):
        members[bisect_left(cuts, number)].append(number)
    bands = list(members.values())
    names = [f"{terms.value(column, band[0])} to {terms.value(column, band[-1])}" for band in bands]
    return names, {number: place for place, band in enumerate(bands) for number in band}


def crossed(columns: Sequence[Levels]) -> Levels:
    """The combinations that some row has. Under several columns, a name is a tuple."""
    rows = list(zip(*(each.places for each in columns), strict=True))
    place_of = {cell: place for place, cell in enumerate(sorted(set(rows)))}
    parts = [list(zip(columns, cell, strict=True)) for cell in place_of]
    names = [tuple(each.names[at] for each, at in cell) for cell in parts]
    return Levels(
        [name if len(columns) > 1 else name[0] for name in names],
        [", ".join(each.labels[at] for each, at in cell) for cell in parts],
        [place_of[cell] for cell in rows],
    )


def usual_change(changes: Iterable[FeatureChange], terms: Terms) -> str | None:
    """What a group's answers ask for most often, in the column's own units."""
    by_move = defaultdict(list)
    for change in changes:
        by_move[wording.verb(change, terms), terms.label(change.feature)].append(change)
    if not by_move:
        return None
    (verb, label), own = max(sorted(by_move.items()), key=lambda pair: len(pair[1]))
    column = own[0].feature
    if verb == "change":
        counts = Counter(sorted(terms.value(column, change.after) for change in own))
        return f"change {label} to {counts.most_common(1)[0][0]}"
    size = terms.step(column, median(abs(c.after - c.before) for c in own)).removeprefix("+")
    shares = [abs(c.after / c.before - 1) for c in own if c.before > 0]
    if len(shares) == len(own) and "%" not in size:  # In brackets it reads as a share of people.
        size += f", or {median(shares):.0%}" if median(shares) >= 0.01 else ", or under 1%"
    return f"{verb} {label} by a median {size}"
