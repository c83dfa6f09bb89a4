"""The steps that actions are made of, in numbers that people would state."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from butfor._core.actions import MoveKind
from butfor._core.results import FeatureChange
from butfor._tabular.actions.applying import Plan, Step
from butfor._tabular.arrays import Floats
from butfor._tabular.constraints.rounding import clean, round_unit
from butfor._tabular.data.columns import Feature
from butfor._tabular.problem import Problem

Changes = Sequence[FeatureChange]
Ladder = list[Step]
"""Steps of one feature, kind and direction, from the mildest to the strongest."""

_ROUNDNESS = 1 / 20
"""A value is rounded to a unit of at most this share of itself, or of the column's range."""

_SHIFTS = np.geomspace(0.03, 4, 15)
"""Amounts to add, in units of the distance between the column's quartiles."""

_RISES = (1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.5, 1.75, 2, 2.5, 3)
_FALLS = (0.95, 0.9, 0.85, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_LEAST_SCALED = 50
"""A percentage suits an amount that spans this many of its units, and no count of children."""

_COMMONEST = 8
"""Values that many of the rows' own answers go to, such as a cut-off or a level among hundreds."""

_MOST_LEVELS = 20


def ladders_for(problem: Problem, answers: Sequence[Changes]) -> list[Ladder]:
    """Every step that is worth a try."""
    schema, ladders = problem.reference.schema, list[Ladder]()
    for position in np.flatnonzero(problem.bounds.free.any(axis=0)).tolist():
        feature = schema.features[position]
        own = [c for changes in answers for c in changes if c.feature == feature.name]
        common = Counter(change.after for change in own).most_common(_COMMONEST)
        if feature.kind == "number":
            goals = [goal for each in common for goal in _goals(feature, *each, len(own))]
            ladders += _of_number(problem, position, goals)
            filled = {_round(feature, c.after) for c in own if _fills(problem, position, c)}
            ladders.append([Step(position, "set", value) for value in sorted(filled)])
        else:
            codes = [feature.levels.index(level) for level, _ in common]
            codes += np.flatnonzero(feature.advisable)[:_MOST_LEVELS].tolist()
            ladders += [[Step(position, "set", code)] for code in dict.fromkeys(codes)]
    return list(filter(None, ladders))


def _goals(feature: Feature, value: float, count: int, total: int) -> list[float]:
    """A value that most answers go to is a cut-off, and stays exact. Others are rounded."""
    if count < 2:
        return []
    if count > total / 2:
        return [value]
    unit = _unit_near(feature, value)
    return [_to_unit(way(value / unit) * unit, unit) for way in (math.floor, math.ceil)]


def _of_number(problem: Problem, position: int, goals: list[float]) -> Iterator[Ladder]:
    feature, bounds = problem.reference.schema.features[position], problem.bounds

    def ladder(kind: MoveKind, values: Sequence[float]) -> Ladder:
        return [Step(position, kind, float(value)) for value in values]

    free = bounds.free[:, position]
    low, high = bounds.low[free, position], bounds.high[free, position]
    spread = np.append(feature.quantiles, np.linspace(low.min(), high.max(), 9))
    listed = [rules.allowed_numbers.get(position, ()) for rules in bounds.rule_sets]
    values = {
        *(_round(feature, value) for value in spread.tolist()),
        *goals,
        *_shared(low),
        *_shared(high),
    }
    values = set(np.concatenate(listed)) or values
    levels = sorted(value for value in values if low.min() <= value <= high.max())
    yield ladder("at_least", levels)
    yield ladder("at_most", levels[::-1])
    quartiles = np.quantile(feature.quantiles, [0.25, 0.75])
    shifts = _SHIFTS * (np.ptp(quartiles) or feature.span / 4)
    step = float(np.median(bounds.step[free, position]))
    sizes = sorted({_round_shift(feature, size, step) for size in shifts if size <= feature.span})
    yield ladder("add", sizes)
    yield ladder("add", [-size for size in sizes])
    if feature.low >= 0 and not step and feature.span >= _LEAST_SCALED * feature.multiple:
        yield ladder("multiply", _RISES)
        yield ladder("multiply", _FALLS)


def _shared(ends: Floats) -> list[float]:
    """An end of the range that most rows have, however unround it is."""
    middle = float(np.median(ends))
    return [middle] if np.mean(ends == middle) > 0.5 else []


def _round(feature: Feature, value: float) -> float:
    return _to_unit(value, _unit_near(feature, value))


def _unit_near(feature: Feature, value: float) -> float:
    return _unit(feature, np.clip(abs(value), feature.span / 1000, feature.span) * _ROUNDNESS)


def _round_shift(feature: Feature, size: float, step: float) -> float:
    unit = step or _unit(feature, size / 2)
    return max(_to_unit(size, unit), _to_unit(unit, unit))


def _unit(feature: Feature, most: float) -> float:
    unit, least = float(round_unit(np.array(most))), feature.multiple
    return max(unit // least, 1) * least if least > 1 else max(unit, least)


def _to_unit(value: float, unit: float) -> float:
    return float(clean(np.array(round(value / unit) * unit), np.array(abs(value) + unit)))


def _fills(problem: Problem, position: int, change: FeatureChange) -> bool:
    """Whether the change replaces a missing value or a special code."""
    before = np.array(change.before, dtype=float)
    return bool(np.isnan(problem.reference.schema.quantities(before, position)))


def plans_like(problem: Problem, ladders: Sequence[Ladder], changes: Changes) -> list[Plan]:
    """One row's own answer as actions: to its values, and by its amounts."""
    schema, plans = problem.reference.schema, []
    for is_relative in (False, True):
        steps = []
        for change in changes:
            position = schema.position(change.feature)
            own = [ladder for ladder in ladders if ladder[0].feature == position]
            steps += _nearest(problem, own, position, change, is_relative)
        plans.append(tuple(sorted(steps)))
    return list(filter(None, plans))


def _nearest(
    problem: Problem, ladders: list[Ladder], position: int, change: FeatureChange, is_relative: bool
) -> list[Step]:
    """The mildest step that goes as far as the change, or else the strongest."""
    feature = problem.reference.schema.features[position]
    if feature.kind != "number":
        code = feature.levels.index(change.after)
        return [ladder[0] for ladder in ladders if ladder[0].value == code]
    after, way, kind = float(change.after), 1.0, "set"
    if not _fills(problem, position, change):
        way = np.sign(after - float(change.before))
        kind = "add" if is_relative else "at_least" if way > 0 else "at_most"
        after -= float(change.before) * is_relative
    for ladder in ladders:
        if ladder[0].kind == kind and (kind != "add" or ladder[0].value * way > 0):
            return [next((step for step in ladder if (step.value - after) * way >= 0), ladder[-1])]
    return []
