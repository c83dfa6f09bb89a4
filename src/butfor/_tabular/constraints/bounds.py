"""What each row of a batch may become."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.constraints.compiled import CompiledRules
from butfor._tabular.constraints.rounding import clean, nearest_allowed, round_unit
from butfor._tabular.data.columns import OWN
from butfor._tabular.data.schema import Schema
from butfor._tabular.data.special import reads_as_code

EVERYDAY = 1 / 20
"""Rounding at least this coarse also keeps to the data's multiples, such as those of 500."""

_EXTREMES = 1e-3
"""The data's extremes are rounded inward to this share of its range, so they read well too."""

_FINEST = 1e-4
"""No change is rounded as if it were smaller than this share of the feature's range."""


@dataclass(frozen=True)
class Bounds:
    """The rules worked out for each row. The arrays have one line for each."""

    schema: Schema
    rule_sets: Sequence[CompiledRules]
    first_level: Ints
    """Where each feature's levels start in `open_levels`; the same for all rows."""
    rule_set: Ints
    """Each row's place in `rule_sets`."""
    origins: Floats
    free: Bools
    low: Floats
    high: Floats
    step: Floats
    cost: Floats
    max_changes: Ints
    open_levels: Bools

    def take(self, rows: Ints) -> "Bounds":
        by_row = {field.name for field in fields(self)} - {"schema", "rule_sets", "first_level"}
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    def snap(
        self, row: Ints, feature: Ints, values: Floats, fineness: float, *, outward: bool = False
    ) -> Floats:
        """The nearest values that the rules allow and that people would state; NaN for none.

        A number is rounded to a unit (..., 1, 5, 10, 50, ...) of at most `fineness` times its
        change, and no finer than the data. `outward` rounds away from the row's own value.
        The arguments broadcast against each other.
        """
        own = self.origins[row, feature]
        numbers = self._snap_numbers(row, feature, values, own, fineness, outward)
        is_number = self.schema.is_number[feature]
        if not is_number.all():
            codes = np.where(is_number | ~(values >= 0), -1, values).astype(np.intp)
            is_open = (codes >= 0) & self.open_levels[row, self.first_level[feature] + codes]
            numbers = np.where(is_number, numbers, np.where(is_open, values, np.nan))
        return np.where(values == own, own, np.where(self.free[row, feature], numbers, np.nan))

    def project(self, row: Ints, points: Floats, fineness: float) -> Floats:
        """Each point moved inside its row's rules. What cannot change keeps the row's value."""
        snapped = self.snap(row[:, None], np.arange(points.shape[1]), points, fineness)
        return np.where(np.isnan(snapped), self.origins[row], snapped)

    def _snap_numbers(
        self, row: Ints, feature: Ints, values: Floats, own: Floats, fineness: float, outward: bool
    ) -> Floats:
        low, high = self.low[row, feature], self.high[row, feature]
        step, span = self.step[row, feature], self.schema.span[feature]
        values = np.minimum(np.maximum(self.schema.quantities(values, feature), low), high)
        rounded, amount = values, self.schema.quantities(own, feature)
        if fineness or step.any():
            change = np.where(np.isnan(amount), span, np.abs(values - own))
            change = np.fmax(change, _FINEST * span)
            least = (self.schema.multiple if fineness >= EVERYDAY else self.schema.unit)[feature]
            unit = np.maximum(round_unit(change * (fineness or 1)), least)
            unit = np.where(least > 1, least * np.floor(unit / np.maximum(least, 1) + 1e-9), unit)
            unit = np.where(step > 0, step, unit)
            start = np.where((step > 0) & ~np.isnan(amount), own, 0)
            units = (values - start) / unit
            if outward:
                units = np.where(values < own, np.floor(units + 1e-9), np.ceil(units - 1e-9))
            largest = np.maximum(np.abs(low), np.abs(high))
            rounded = clean(start + np.rint(units) * unit, largest)
            for _ in self.schema.special:  # A code amid the real values is stepped over.
                is_code = np.isnan(self.schema.quantities(rounded, feature))
                further = clean(rounded + np.where(values < own, -unit, unit), largest)
                rounded = np.where(is_code, further, rounded)
            rounded = np.minimum(np.maximum(rounded, low), high)
            # Rounding to the nearest must not carry a value past the row's own.
            rounded = np.where((rounded - own) * (values - own) < 0, own, rounded)
            rounded = rounded if fineness else np.where(step > 0, rounded, values)
        for number, rules in enumerate(self.rule_sets):
            for position, allowed in rules.allowed_numbers.items():
                here = (self.rule_set[row] == number) & (feature == position)
                chosen = nearest_allowed(allowed, values, amount, low, high, step, outward)
                rounded = np.where(here, chosen, rounded)
        return self.schema.quantities(rounded, feature)


def bounds_for(
    schema: Schema, origins: Floats, row_rules: Sequence[CompiledRules], *, rounded: bool
) -> Bounds:
    """Apply each row's rules to its own values. `rounded` makes the data's extremes round."""
    rule_sets = list({id(rules): rules for rules in row_rules}.values())
    numbers = {id(rules): number for number, rules in enumerate(rule_sets)}
    which = np.array([numbers[id(rules)] for rules in row_rules])

    def each(rule: str) -> np.ndarray:
        return np.asarray(np.array([getattr(rules, rule) for rules in rule_sets])[which])

    step, amounts = each("step"), schema.quantities(origins)
    low, high = _bounds(schema, amounts, each("low"), each("high"), rounded)
    for number, rules in enumerate(rule_sets):
        for position, allowed in rules.allowed_numbers.items():
            low[which == number, position] = allowed.min(initial=1e300)
            high[which == number, position] = allowed.max(initial=-1e300)
    # A missing value has no direction, so under a one-way rule it stays: NaN spreads to its bounds.
    low = np.where(each("may_fall"), low, np.maximum(low, amounts))
    high = np.where(each("may_rise"), high, np.minimum(high, amounts))
    low, high = _onto_steps(low, high, amounts, step)
    sizes = [len(feature.levels) for feature in schema.features]
    first_level = np.cumsum([0, *sizes[:-1]])
    open_levels = np.zeros((len(origins), sum(sizes) + 1), bool)
    can_move = (low <= high) & ((low != origins) | (high != origins))
    for position in np.flatnonzero(sizes).tolist():
        block = open_levels[:, first_level[position] :][:, : sizes[position]]
        for number, rules in enumerate(rule_sets):
            rows = which == number
            block[rows] = _open_levels(schema, rules, position, origins[rows, position])
        can_move[:, position] = block.any(axis=1)
    free = each("free") & can_move
    low, high = np.where(free, low, 0.0), np.where(free, high, 0.0)
    cost, max_changes = each("cost"), each("max_changes")
    by_row = (which, origins, free, low, high, step, cost, max_changes, open_levels)
    return Bounds(schema, rule_sets, first_level, *by_row)


def _bounds(
    schema: Schema, origins: Floats, low: Floats, high: Floats, rounded: bool
) -> tuple[Floats, Floats]:
    """The user's range, else the data's, stretched to the row's own value."""
    least = np.array([feature.low for feature in schema.features])
    most = np.array([feature.high for feature in schema.features])
    if rounded:
        unit = np.maximum(round_unit(schema.span * _EXTREMES), schema.unit)
        largest = np.maximum(np.abs(least), np.abs(most))
        # Single precision leaves a stated 0.1 a hair away from a whole number of units.
        least = clean(np.ceil(least / unit - 1e-4) * unit, largest)
        most = clean(np.floor(most / unit + 1e-4) * unit, largest)
    origins = np.where(stray_codes(schema, origins), np.nan, origins)
    least, most = np.fmin(least, origins), np.fmax(most, origins)
    return (
        np.where(np.isnan(low), np.fmin(least, high), low),
        np.where(np.isnan(high), np.fmax(most, low), high),
    )


def stray_codes(schema: Schema, amounts: Floats) -> Bools:
    """Which of the rows' numbers look like special codes that the data does not hold."""
    low, high = np.array([(feature.low, feature.high) for feature in schema.features]).T
    stray = schema.is_number & ((amounts < low) | (amounts > high))
    for row, at in np.argwhere(stray):
        stray[row, at] = reads_as_code(amounts[row, at], low[at], high[at])
    return np.asarray(stray)


def _onto_steps(low: Floats, high: Floats, origins: Floats, step: Floats) -> tuple[Floats, Floats]:
    if not step.any():
        return low, high
    start, unit = np.nan_to_num(origins), np.where(step > 0, step, 1)
    largest = np.maximum(np.abs(low), np.abs(high))

    def bound(steps: Floats, otherwise: Floats) -> Floats:
        value = np.where(steps == 0, start, clean(start + steps * unit, largest))
        return np.where(step > 0, value, otherwise)

    first = np.ceil((low - start) / unit - 1e-9)
    last = np.floor((high - start) / unit + 1e-9)
    return bound(first, low), bound(last, high)


def _open_levels(schema: Schema, rules: CompiledRules, position: int, own: Floats) -> Bools:
    """The levels that each row may change to."""
    feature, codes = schema.features[position], np.nan_to_num(own, nan=OWN).astype(np.intp)
    usual = np.append(feature.usual, -1)
    is_open = rules.levels.get(position, feature.advisable) & (usual[:-1] != usual[codes, None])
    if position in rules.kept_levels:
        is_open &= ~np.append(rules.kept_levels[position], False)[codes, None]
    if not (rules.may_rise[position] and rules.may_fall[position]):
        ranks = np.append(rules.ranks[position], np.nan)
        now = ranks[codes, None]
        is_open &= (rules.may_rise[position] & (ranks[:-1] > now)) | (
            rules.may_fall[position] & (ranks[:-1] < now)
        )
    return np.asarray(is_open)
