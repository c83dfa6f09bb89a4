"""Finding the columns that are a sum, a ratio or a product of others on every row.

A few rows suggest each formula. It is kept only if its text, read as a rules file's would be,
gives the column on all rows but for rounding.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from butfor._core.expressions import Expression, written
from butfor._core.protected import names_protected
from butfor._tabular.arrays import Floats
from butfor._tabular.data.columns import Feature, is_single_precision
from butfor._tabular.data.names import names_result
from butfor._tabular.data.schema import Schema

MOST_COLUMNS = 120
"""Formulas are sought among this many columns: the work grows with the cube of their number."""

_LEAST_ROWS = 15
"""On fewer rows, a formula can hold by chance."""

_GLANCE, _FITTED = 24, 2000
"""The rows that suggest a ratio, and those that suggest a sum."""

_SUGGESTED, _SPREAD = 4, 0.1
"""How many ratios are tried on all rows, and how far their logarithms may scatter in a glance."""

_ROUGH = 0.05
"""Inputs' rounding may hide this share of a column's usual deviation. With more, anything fits."""

_LARGEST_COUNT = 1000
"""Smaller whole numbers, such as months, were counted and not rounded."""

_FACTORS = (1, 100, 12, 1000, 1200, 52, 365, 365.25, 30, 7, 60, 10, 10_000, 4, 2)
"""Changes of unit: per cent, months in a year, and the like."""


@dataclass(frozen=True)
class Formula:
    column: Any
    text: str
    inputs: tuple[Any, ...]
    rows: int
    """On how many rows it was checked: all on which its columns are known."""
    is_rough: bool
    """Whether it holds only if its inputs were rounded after it was worked out."""
    is_even: bool
    """Whether it lands on the column's round values with little or no rounding."""


@dataclass(frozen=True, eq=False)
class _Column:
    name: str
    values: Floats
    unit: float
    noise: float
    """The share of a value that its floating-point type can lose."""

    @property
    def rounding(self) -> Floats:
        """How far each value can be from the one that was rounded to it."""
        is_count = self.unit >= 1 and np.nanmax(np.abs(self.values)) < _LARGEST_COUNT
        return self.unit / 2 * (not is_count) + self.noise * np.abs(self.values)


def quantities_in(schema: Schema) -> list[Feature]:
    """The features that a formula can name and that vary."""
    return [
        feature
        for feature in schema.features
        if feature.kind == "number" and not feature.frozen and feature.low < feature.high
        if isinstance(feature.name, str) and feature.name and "`" not in feature.name
    ]


def likely_formulas(schema: Schema, points: Floats) -> list[Formula]:
    """At most one formula a column, and none that runs in a circle. `points` are shuffled."""
    columns = [_column(schema, feature, points) for feature in quantities_in(schema)[:MOST_COLUMNS]]
    columns.sort(key=_likeness_to_a_result)
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        found = {formula.column: formula for formula in _sums(columns)}
        ratios = [
            (target, formula)
            for target in columns[::-1]
            if _may_follow(target)
            for formula in islice(
                _ratios(target, [c for c in columns if c is not target]), _SUGGESTED
            )
        ]
    # One relation can be solved for each of its columns, and the likeliest result gets it.
    for target, formula in sorted(ratios, key=lambda pair: _merit(*pair), reverse=True):
        if not (target.name in found or any(_reads(n, target.name, found) for n in formula.inputs)):
            found[target.name] = formula
    return [found[name] for name in schema.columns if name in found]


def _column(schema: Schema, feature: Feature, points: Floats) -> _Column:
    position = schema.position(feature.name)
    noise = 1e-6 if is_single_precision(schema.dtypes[feature.name]) else 1e-9
    values = schema.quantities(points[:, position], position)
    zeros = len(digits := f"{feature.multiple:.0f}") - len(digits.rstrip("0"))
    unit = 10.0**zeros if feature.unit == 1 else feature.unit
    return _Column(feature.name, values, unit, noise)


def _likeness_to_a_result(column: _Column) -> tuple[bool, bool, float]:
    return (_may_follow(column), names_result(column.name), -column.unit)


def _merit(target: _Column, formula: Formula) -> tuple[bool, ...]:
    """A result seldom comes out even. Where all do, it is the product that was worked out."""
    return (
        not formula.is_rough,
        names_result(target.name),
        not formula.is_even,
        "/" not in formula.text,
    )


def _may_follow(column: _Column) -> bool:
    """A flag is too coarse to show a formula, and a protected column is to be fixed."""
    return not names_protected(column.name) and len(np.unique(column.values[:_FITTED])) > 3


def _reads(name: str, other: str, found: dict[str, Formula]) -> bool:
    inputs = found[name].inputs if name in found else ()
    return name == other or any(_reads(each, other, found) for each in inputs)


def _sums(columns: list[_Column]) -> Iterator[Formula]:
    """Each column is fitted on those before it that are no sums themselves."""
    basis: list[_Column] = []
    # A sum is missing wherever a part is, so the columns with most gaps come last.
    for column in sorted(columns, key=lambda column: np.isnan(column.values).sum()):
        signs, constant = _fitted(column, basis)
        signs[column] = -1
        for total in sorted(signs, key=lambda c: _as_total(c, signs), reverse=True):
            terms = {
                part: -sign * signs[total] for part, sign in signs.items() if part is not total
            }
            is_possible = terms and _may_follow(total)
            if is_possible and (formula := _sum(total, terms, -constant * signs[total])):
                basis = [each for each in (*basis, column) if each is not total]
                yield formula
                break
        else:
            basis.append(column)


def _as_total(column: _Column, signs: dict[_Column, int]) -> tuple[bool, bool]:
    is_alone = list(signs.values()).count(signs[column]) == 1
    return names_result(column.name), is_alone


def _fitted(column: _Column, basis: list[_Column]) -> tuple[dict[_Column, int], float]:
    """The columns that add up to this one with their signs, and a constant; perhaps none."""
    rows = np.flatnonzero(~np.isnan(column.values))[:_FITTED]
    if not basis or len(rows) < len(basis) + _LEAST_ROWS // 2:
        return {}, 0.0
    table = np.nan_to_num(np.column_stack([each.values[rows] for each in basis]))
    scale, aim = np.maximum(table.std(axis=0), 1e-300), column.values[rows]
    weights = np.linalg.lstsq((table - table.mean(axis=0)) / scale, aim - aim.mean())[0] / scale
    # Rounding in the total gives a narrow column a large weight and no say.
    matters = np.abs(weights) * scale > column.unit / 4 + column.noise * np.abs(aim).max()
    signs = np.where(matters & (np.abs(np.abs(weights) - 1) < 0.1), np.sign(weights), 0)
    constant = round(float(np.median(aim - table @ signs)))
    return {basis[at]: int(signs[at]) for at in np.flatnonzero(signs)}, constant


def _sum(total: _Column, terms: dict[_Column, int], constant: float) -> Formula | None:
    parts = [(sign, written(part.name)) for part, sign in terms.items()]
    parts += [(int(np.sign(constant)), f"{abs(constant):.12g}")] * bool(constant)
    parts.sort(key=lambda part: -part[0])
    text = " ".join(f"{'+' if sign > 0 else '-'} {name}" for sign, name in parts)
    slack = sum((part.rounding for part in terms), np.zeros(1))
    return _confirmed(total, text.removeprefix("+ "), list(terms), slack)


def _ratios(target: _Column, others: list[_Column]) -> Iterator[Formula]:
    """A multiple of one column, a ratio of two, or a product of two."""
    sizes = np.nan_to_num(np.abs(target.values[:_FITTED]))
    # Rounding says least about the larger values.
    rows = np.flatnonzero((sizes > 0) & (sizes >= np.median(sizes[sizes > 0])))[:_GLANCE]
    if not others or not len(rows):
        return
    logs = np.log(np.abs([each.values[rows] for each in (target, *others)]))
    logs = np.where(np.isfinite(logs), logs, np.nan)
    rests = logs[0] - logs[1:]
    forms = (
        ("", rests[:, None]),
        ("/", rests[:, None] + logs[1:]),
        ("*", rests[:, None] - logs[1:]),
    )
    for sign, rest in forms:
        spread = np.nan_to_num(np.nanstd(rest, axis=2), nan=np.inf)
        spread[(~np.isnan(rest)).sum(axis=2) < 3] = np.inf
        if sign == "*":
            spread[np.tril_indices(len(others))] = np.inf
        for flat in np.argsort(spread, axis=None, kind="stable")[:_SUGGESTED]:
            first, second = np.unravel_index(flat, spread.shape)
            if spread[first, second] < _SPREAD:
                parts = [others[first], others[second]] if sign else [others[first]]
                yield from _scaled(target, parts, sign, np.nanmedian(rest[first, second]))


def _scaled(target: _Column, parts: list[_Column], sign: str, log: float) -> Iterator[Formula]:
    factor = min(_FACTORS, key=lambda factor: abs(np.log(factor) - abs(log)))
    scale = "" if factor == 1 else f" {'*' if log > 0 else '/'} {factor}"
    names = [written(part.name) for part in parts]
    text = f" {sign} ".join(names) + scale
    slack = np.abs(target.values) * sum(part.rounding / np.abs(part.values) for part in parts)
    has_zero = parts[-1].values == 0
    if sign == "/" and has_zero.any() and (target.values[has_zero] == 0).all():
        text = f"{text} if {names[-1]} else 0"
    if formula := _confirmed(target, text, parts, np.nan_to_num(slack)):
        yield formula


def _confirmed(target: _Column, text: str, parts: list[_Column], slack: Floats) -> Formula | None:
    """The formula if it gives the column: exactly, rounded, or within its parts' own rounding."""
    values = Expression(text)({part.name: part.values for part in parts})
    known = np.isfinite(values) & ~np.isnan(target.values)
    own, values = target.values[known], values[known]
    if len(own) < _LEAST_ROWS or np.count_nonzero(own != np.median(own)) < _LEAST_ROWS // 2:
        return None
    noise = max(column.noise for column in (target, *parts)) * np.abs(own).max()
    error, deviation = np.abs(own - values), np.abs(own - np.median(own)).mean()
    allowance = (target.rounding + slack)[known] + noise
    digits = round(-np.log10(target.unit or 1))
    is_rough = False
    if (error <= noise).all():
        if digits > 0 and error.any() and target.unit > 100 * noise:  # Money keeps to its cents.
            text = f"round({text}, {digits})"
    elif target.unit > deviation:
        return None
    elif target.unit == 1 and (np.floor(values + noise) == own).all():
        text = f"({text}) // 1"
    elif not (is_rough := bool((error > target.unit / 2 + noise).any())) or (
        (error <= allowance).all() and np.median(allowance) <= _ROUGH * deviation
    ):
        text = f"round({text}{f', {digits}' * bool(digits)})" if target.unit else text
    else:
        return None
    is_even = bool(target.unit > 10 * noise and error.max() < target.unit / 4)
    inputs = tuple(part.name for part in parts)
    return Formula(target.name, text, inputs, len(own), is_rough, is_even)
