"""Direct dependence: whose decision flips when one column alone takes another group's value."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from butfor._core.audits import Dependence
from butfor._core.errors import ModelError
from butfor._core.progress import task
from butfor._report.grouping import Levels
from butfor._report.terms import Terms
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.goal import Predictions
from butfor._tabular.population import Population, Recourse, Setting
from butfor._tabular.problem import Problem


def dependence_on(
    columns: Mapping[Any, Levels],
    setting: Setting,
    population: Population,
    survey: Sequence[Recourse],
    target: Any,
) -> tuple[Dependence, ...]:
    """Each row is tried with a typical value of each other group. The user's own model decides."""
    schema, terms = setting.reference.schema, Terms(setting.glossary)
    known = {name for f in schema.features for name in (f.name, *f.columns)} - schema.unread
    read = {name: schema.position(name) for name in columns if name in known}
    usable = np.flatnonzero([each.standing != "failed" for each in survey])
    accepted = np.array([each.standing == "accepted" for each in survey])
    places = {name: np.array(columns[name].places) for name in read}
    values = {
        name: _typical(setting, population, usable, places[name], position)
        for name, position in read.items()
        if schema.features[position].kind != "carried"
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
        return Dependence(name, terms.label(name), True, tested[name], *map(tuple, sides))

    return tuple(map(dependence, columns))


def _typical(
    setting: Setting, population: Population, usable: Ints, places: Ints, position: int
) -> dict[int, float]:
    """For each group, the coordinate of its middle row. A value that the data lacks is left out."""
    schema, typical = setting.reference.schema, {}
    feature = schema.features[position]
    for group in np.unique(places[usable]).tolist():
        rows = usable[places[usable] == group]
        if feature.kind == "number":
            cells = population.table[feature.name].iloc[rows]
            rows = rows[np.argsort(cells.astype("Float64").to_numpy(float, na_value=np.nan))]
        middle = setting.read(population.rows(rows[[len(rows) // 2]])[0])
        value = float(schema.encode([middle])[0, position])
        if np.isnan(value):
            is_known = feature.has_missing
        else:
            is_known = feature.kind == "number" or (value >= 0 and feature.seen[int(value)])
        if is_known:
            typical[group] = value
    return typical


def _accepts_with(problem: Problem, position: int, value: float) -> Bools:
    """Columns that are derived from this one follow it."""
    everyone, model = np.arange(len(problem)), problem.reference.model
    points: Floats = problem.origins.copy()
    points[:, position] = value
    points = problem.completed(points, everyone)
    points[:, position] = value
    frame = problem.frame_as_given(points, everyone)
    predicted = model.predicted(frame) if model.has_predict else None
    predictions = Predictions(model.outputs(frame), predicted)
    return problem.reference.goal.accepts(predictions, problem.wanted)
