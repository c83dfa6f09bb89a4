"""Direct dependence: whose decision flips when one column alone takes another group's value."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from butfor._core.audits import Dependence
from butfor._core.errors import ModelError
from butfor._core.progress import task
from butfor._report.grouping import Levels
from butfor._report.terms import Terms
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.data.columns import Feature
from butfor._tabular.data.guesses import some
from butfor._tabular.data.schema import Schema
from butfor._tabular.goal import Predictions
from butfor._tabular.population import Population, Recourse, Setting
from butfor._tabular.problem import Problem

_LEAST_AGREEING = 20
"""Rows beyond one a group, before a column that follows the groups is no coincidence."""


def dependence_on(
    columns: Mapping[Any, Levels],
    setting: Setting,
    population: Population,
    survey: Sequence[Recourse],
    target: Any,
) -> tuple[Dependence, ...]:
    """Each row is tried with a typical value of each other group. The user's own model decides."""
    schema, terms = setting.reference.schema, Terms(setting.glossary)
    usable = np.flatnonzero([each.standing != "failed" for each in survey])
    accepted = np.array([each.standing == "accepted" for each in survey])
    places = {name: np.array(levels.places) for name, levels in columns.items()}
    read = {
        name: found
        for name in columns
        if (found := _read_as(name, schema, population.table, usable, places[name]))
    }
    values = {
        name: _typical(setting, population, usable, places[name], positions)
        for name, positions in read.items()
        if all(schema.features[position].kind != "carried" for position in positions)
    }
    flips = {name: np.zeros(len(survey), bool) for name in read}
    tested = Counter[Any]()
    with task("Testing direct dependence", len(usable)) as advance:
        for rows, problem in setting.problems(population, usable, target) if values else ():
            for name, typical in values.items():
                try:
                    for group, value in typical.items():
                        differs = _accepts_with(problem, read[name], value) != accepted[rows]
                        flips[name][rows] |= differs & (places[name][rows] != group)
                except ModelError:
                    flips[name][rows] = False
                else:
                    tested[name] += len(rows) * (len(typical) > 1)
            advance(len(rows))

    def dependence(name: Any) -> Dependence:
        if name not in read:
            return Dependence(name, terms.label(name), is_read=False)
        sides = (np.flatnonzero(flips[name] & side).tolist() for side in (~accepted, accepted))
        label, features = terms.label(name), [schema.features[at] for at in read[name]]
        if name not in (features[0].name, *features[0].columns):
            label += f" (read as {some([terms.label(each.name) for each in features])})"
        return Dependence(name, label, True, tested[name], *map(tuple, sides))

    return tuple(map(dependence, columns))


def _read_as(name: Any, schema: Schema, table: pd.DataFrame, rows: Ints, places: Ints) -> list[int]:
    """The features that are this column; or else that only restate it, as `is_female` does."""
    features = {
        at: f for at, f in enumerate(schema.features) if not schema.unread.issuperset(f.columns)
    }
    if own := [at for at, f in features.items() if name in (f.name, *f.columns)]:
        return own
    groups = len(np.unique(places[rows]))
    if len(rows) < groups + _LEAST_AGREEING:
        return []

    def restates(feature: Feature) -> bool:
        if feature.kind == "carried" or not set(feature.columns) <= set(table):
            return False
        cells = table[list(feature.columns)].iloc[rows]
        codes = pd.util.hash_pandas_object(cells, index=False)
        return bool(codes.nunique() > 1 and codes.groupby(places[rows]).nunique().max() == 1)

    return [at for at, feature in features.items() if restates(feature)]


def _typical(
    setting: Setting, population: Population, usable: Ints, places: Ints, positions: list[int]
) -> dict[int, Floats]:
    """For each group, the coordinates of its middle row, unless the data lacks such a value."""
    schema, typical = setting.reference.schema, {}
    features = [schema.features[position] for position in positions]
    for group in np.unique(places[usable]).tolist():
        rows = usable[places[usable] == group]
        if features[0].kind == "number":
            cells = population.table[features[0].name].iloc[rows]
            rows = rows[np.argsort(cells.astype("Float64").to_numpy(float, na_value=np.nan))]
        middle = setting.read(population.rows(rows[[len(rows) // 2]])[0])
        values = schema.encode([middle])[0, positions]
        if all(map(_is_known, features, values)):
            typical[group] = values
    return typical


def _is_known(feature: Feature, value: float) -> bool:
    if np.isnan(value):
        return feature.has_missing
    return bool(feature.kind == "number" or (value >= 0 and feature.seen[int(value)]))


def _accepts_with(problem: Problem, positions: list[int], values: Floats) -> Bools:
    """Columns that are derived from these follow them."""
    everyone, model = np.arange(len(problem)), problem.reference.model
    points: Floats = problem.origins.copy()
    points[:, positions] = values
    points = problem.completed(points, everyone)
    points[:, positions] = values
    frame = problem.frame_as_given(points, everyone)
    predicted = model.predicted(frame) if model.has_predict else None
    predictions = Predictions(model.outputs(frame), predicted)
    return problem.reference.goal.accepts(predictions, problem.wanted)
