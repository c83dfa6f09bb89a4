"""`common_actions`: split the rows, choose on one part, and report what holds on the other."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from butfor._core.actions import Action, Actions, Coverage, Move, bound
from butfor._core.progress import task
from butfor._report.audits.rules import action_text
from butfor._report.terms import Terms
from butfor._report.wording import plural
from butfor._tabular.actions.applying import Plan, applied, verified_efforts
from butfor._tabular.actions.choosing import MOST_ACTIONS, best_sets
from butfor._tabular.actions.kinks import notes_on_kinks
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.notes import unfamiliar
from butfor._tabular.population import (
    Population,
    Recourse,
    Setting,
    in_blocks,
    least_efforts,
    shared_target,
)
from butfor._tabular.solve import term_table

_MOST_CHOOSING, _MOST_HELD_OUT = 500, 1000
"""Rows. The first are tried with thousands of actions; the second fix a share to about a point."""

_HELD_OUT = 0.3
_FEW = 30
_MOST_NOTES = 5


def common_actions(setting: Setting, population: Population, count: int, seed: int) -> Actions:
    """Only as many rows are explained as it takes."""
    survey: dict[int, Recourse] = {}
    for block in in_blocks(population.shuffled(seed)):
        survey |= zip(block.tolist(), population.survey_of(block), strict=True)
        standings = Counter(each.standing for each in survey.values())
        if standings["has_recourse"] >= _MOST_CHOOSING + _MOST_HELD_OUT:
            break
    actions, _ = actions_for(setting, population, survey, count, seed)
    notes = list(actions.notes)
    if len(survey) < len(population):
        notes.append(f"A random {len(survey):,} of the {len(population):,} rows were used.")
    if lacking := standings["impossible"] + standings["not_found"]:
        notes.append(f"Not counted: {plural(lacking, 'rejected row')} without any recourse.")
    return replace(actions, notes=(*notes, *notes_of(list(survey.values()))))


def notes_of(survey: Sequence[Recourse]) -> list[str]:
    """What the rows' own results say, the commonest first."""
    failed = [each.advice for each in survey if each.standing == "failed"]
    counts = Counter(note for each in survey for note in each.notes).most_common()
    everyone = len(survey) - len(failed)
    notes = [note for note, count in counts if count == everyone]
    rest = [f"On {plural(count, 'row')}: {note}" for note, count in counts if count < everyone]
    notes += rest[:_MOST_NOTES]
    if rest[_MOST_NOTES:]:
        notes.append(f"The rows' own results have {plural(len(rest) - _MOST_NOTES, 'more note')}.")
    if failed:
        notes.append(f"Left out: {plural(len(failed), 'row')} that failed. The first: {failed[0]}")
    return notes


def actions_for(
    setting: Setting, population: Population, survey: Mapping[int, Recourse], count: int, seed: int
) -> tuple[Actions, list[Plan]]:
    """`survey` holds rows by their position, and in a random order."""
    target = shared_target(survey.values())
    able = np.array([at for at, each in survey.items() if each.standing == "has_recourse"], np.intp)
    split = min(_MOST_CHOOSING, len(able) - int(_HELD_OUT * len(able)))
    choosing, held_out = able[:split], np.sort(able[split:][:_MOST_HELD_OUT])
    if not len(choosing):
        return Actions(notes=("No rejected row has recourse, so there is no common action.",)), []
    sets = _chosen(setting, population, survey, choosing, target, count, seed)
    if not sets:
        return Actions(notes=("No short rule was found that gets any row accepted.",)), []
    plans = list(dict.fromkeys(plan for each in sets for plan in each))
    verified = efforts_under(setting, population, held_out, target, plans)
    efforts = dict(zip(plans, verified, strict=True))
    own = least_efforts([survey[position] for position in held_out.tolist()])
    tradeoff = tuple(
        _coverage(np.array([efforts[plan] for plan in each]), own, held_out) for each in sets
    )
    given = sets[:count][-1]
    given = sorted(given, key=lambda plan: _mean(efforts[plan]) or np.inf)
    table, whole = np.array([efforts[plan] for plan in given]), tradeoff[len(given) - 1]
    cheapest = cheapest_of(table)
    actions = tuple(
        _action(setting, plan, table[place], cheapest == place, held_out)
        for place, plan in enumerate(given)
    )
    notes = [f"More than {plural(len(given), 'action')} would gain nothing."] * (len(given) < count)
    if len(held_out) < _FEW:
        notes.append(f"With {plural(len(held_out), 'row')} held out, these figures are rough.")
    problem = setting.problem(population.rows(choosing), target)
    notes += notes_on_kinks(problem, given, Terms(setting.glossary))
    figures = whole.covered, whole.effort, whole.individual_effort
    rows = tuple(held_out.tolist())
    return Actions(actions, len(rows), *figures, tradeoff, tuple(notes), rows), given


def _chosen(
    setting: Setting,
    population: Population,
    survey: Mapping[int, Recourse],
    rows: Ints,
    target: Any,
    count: int,
    seed: int,
) -> list[list[Plan]]:
    problem, reference = setting.problem(population.rows(rows), target), setting.reference
    if len(familiar := np.flatnonzero(~unfamiliar(problem).any(axis=1))) > len(rows) / 2:
        rows, forest = rows[familiar], reference.forest
        problem = setting.problem(population.rows(rows), target)
        problem = replace(problem, forest=forest, terms=None if forest else term_table(reference))
    own = [survey[position] for position in rows.tolist()]
    with task("Choosing actions", MOST_ACTIONS) as advance:
        answers = [each.changes for each in own]
        return best_sets(problem, answers, least_efforts(own), count, seed, advance)


def efforts_under(
    setting: Setting, population: Population, rows: Ints, target: Any, plans: Sequence[Plan]
) -> Floats:
    """For each plan and row, its effort where the user's model accepts it, and else infinity."""
    efforts = np.full((len(plans), len(population)), np.inf)
    for block, problem in setting.problems(population, rows, target):
        efforts[:, block] = verified_efforts(problem, plans)
    return efforts[:, rows]


def cheapest_of(efforts: Floats) -> Ints:
    """For each row, the plan of least effort, or -1 where none is enough."""
    return np.where(np.isfinite(efforts).any(axis=0), efforts.argmin(axis=0), -1)


def _mean(efforts: Floats) -> float | None:
    found = efforts[np.isfinite(efforts)]
    return float(found.mean()) if len(found) else None


def _coverage(efforts: Floats, own: Floats, rows: Ints) -> Coverage:
    least = efforts.min(axis=0)
    covered = np.isfinite(least)
    missed = tuple(rows[~covered].tolist())
    return Coverage(len(efforts), int(covered.sum()), _mean(least), _mean(own[covered]), missed)


def _action(
    setting: Setting, plan: Plan, efforts: Floats, is_cheapest: Bools, rows: Ints
) -> Action:
    schema = setting.reference.schema
    moves = tuple(
        Move(
            schema.features[step.feature].name,
            step.kind,
            step.value if step.kind == "multiply" else schema.value(step.feature, step.value),
        )
        for step in plan
    )
    people = tuple(rows[np.isfinite(efforts)].tolist())
    counts = len(people), int(is_cheapest.sum())
    text = action_text(moves, Terms(setting.glossary))
    action = Action(text, moves, *counts, _mean(efforts[is_cheapest]), people)
    return bound(action, partial(applied, setting, plan))
