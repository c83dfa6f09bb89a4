"""The search as its stages: propose, refine, widen where answers are short, choose."""

from dataclasses import replace

import numpy as np

from butfor._tabular.arrays import Ints, least_of_each, rank_in_group
from butfor._tabular.problem import Problem, Proposals
from butfor._tabular.reference.neighbours import centre_of, nearest_cases
from butfor._tabular.search import starts
from butfor._tabular.search.candidates import Candidates
from butfor._tabular.search.choosing import choose, in_order
from butfor._tabular.search.grid import grid_for
from butfor._tabular.search.growth import RESERVE, grow, grow_from_rows, priced
from butfor._tabular.search.objective import Objective
from butfor._tabular.search.preferences import (
    REGROWTH,
    UNANCHORED,
    WIDER,
    Preference,
    SearchBudget,
)
from butfor._tabular.search.refining import approach, loosened, prune, shrink, without_each
from butfor._tabular.search.scouring import scour
from butfor._tabular.search.surrogates import surrogates_for
from butfor._tabular.search.trimming import trim

_SWAPPED, _REGROWN = 2, 4
"""A swap loosens a row's two best answers and keeps four of what grows: it seeks only a better
first answer, so it stays small."""

_ENOUGH_UNNESTED = 2
"""Real alternatives are few, so a row that has this many is not searched again for more."""

_CASES_AN_ANSWER, _SPARE_CASES = 4, 10
"""Real cases to start from. Many are rejected once they are brought within the rules."""


def search(problem: Problem, preference: Preference, count: int, seed: int) -> Proposals:
    """Up to `count` answers for each row. The rows must be rejected, and share one target."""
    wanted = int(problem.wanted[0])
    if preference.anchor != "none" and len(problem.reference.cases(wanted)):
        return _towards_anchors(problem, preference, count, seed)
    if preference.anchor != "none":
        preference = replace(UNANCHORED, survival=preference.survival)
    surrogates = surrogates_for(problem.reference, wanted) if preference.asks_other_models else []
    objective = Objective(problem, preference, surrogates)
    answers = _away_from_rows(objective, np.arange(len(problem)), count, seed)
    return objective.misses.beside(answers.owner, answers.points)


def _short(objective: Objective, answers: Candidates, rows: Ints, count: int) -> Ints:
    """The rows with fewer than `count` different sets of changes."""
    count = min(count, _ENOUGH_UNNESTED) if objective.preference.is_unnested else count
    best = objective.best(_admissible(objective, answers), count)
    return rows[np.isinf(objective.loss_to_beat(best, count)[rows])]


def _away_from_rows(objective: Objective, rows: Ints, count: int, seed: int) -> Candidates:
    preference, forest = objective.preference, objective.problem.forest
    budget = preference.tree_budget if forest else preference.budget
    settled = _attempt(objective, rows, budget, count, seed)
    for wider in WIDER:
        short = _short(objective, settled, rows, count)
        if not len(short):
            break
        if wider.beam > budget.beam:
            settled += _attempt(objective, short, wider, count, seed)
    # The exact search settles these rows for trees and linear models.
    is_read = forest or objective.problem.reference.additive
    if not is_read and len(unanswered := _short(objective, settled, rows, 1)):
        settled += _refined(objective, scour(objective, unanswered, count))
    answers = choose(objective, _admissible(objective, settled), count)
    return in_order(objective, trim(objective, answers))


def _admissible(objective: Objective, candidates: Candidates) -> Candidates:
    return candidates[(objective.excess(candidates) <= 0) & (candidates.loss < np.inf)]


def _attempt(
    objective: Objective, rows: Ints, budget: SearchBudget, count: int, seed: int
) -> Candidates:
    """Valid candidates that hold no needless change."""
    keep = count + budget.spare
    whole_grid = grid_for(objective.problem, budget.steps, objective.preference.fineness)
    grid = priced(objective, rows, whole_grid)
    pool = grow_from_rows(objective, rows, grid, budget, keep)
    if budget.prototypes:
        others = starts.from_prototypes(objective, rows, budget.prototypes)
        if budget.random_starts:
            others += starts.at_random(objective, rows, whole_grid, budget.random_starts, seed)
        objective.note_misses(others)
        pool += prune(objective, objective.best(others, budget.prototypes))
    pool = objective.best(pool, RESERVE * keep)
    is_reserve = rank_in_group(pool.owner) >= keep
    settled = _refined(objective, pool[~is_reserve])
    # Refining can make two candidates one, and then the next in line step up.
    short = _short(objective, settled, rows, count)
    if len(short) and (is_needed := is_reserve & np.isin(pool.owner, short)).any():
        settled += _refined(objective, prune(objective, pool[is_needed]))
    for _ in range(budget.swaps):
        best = objective.best(settled, keep)
        beam = loosened(objective, best[least_of_each(best.owner, best.loss, _SWAPPED)])
        beam = beam[least_of_each(beam.owner, beam.shortfall, budget.beam)]
        grown = grow(objective, beam, pool=best[:0], grid=grid, budget=REGROWTH, keep=_REGROWN)
        settled += _refined(objective, grown)
    return settled


def _refined(objective: Objective, candidates: Candidates) -> Candidates:
    return prune(objective, shrink(objective, candidates))


def _towards_anchors(problem: Problem, preference: Preference, count: int, seed: int) -> Proposals:
    """Start at the anchors, as far as the rules allow, and give up only what matters little."""
    reference, wanted, rows = problem.reference, int(problem.wanted[0]), np.arange(len(problem))
    centre = centre_of(reference, wanted)
    assert centre is not None
    follows_cases = preference.anchor == "case"
    if follows_cases:
        anchors = reference.points
        anchor = starts.prototypes_for(
            problem, rows, _CASES_AN_ANSWER * count + _SPARE_CASES, few=False
        ).ravel()
    else:
        # The centre may resemble nobody, so the real rows around it are anchors too.
        anchors = np.vstack([centre.point, reference.points[centre.rows]])
        anchor = np.tile(np.arange(len(anchors)), len(rows))
    objective = Objective(problem, preference, anchors=anchors, centre=centre.point)
    owner = np.repeat(rows, len(anchor) // len(rows))
    first = objective.evaluate(
        owner, problem.bounds.project(owner, anchors[anchor], preference.fineness), anchor
    )
    settled = _settle(objective, first, count)
    plain = Objective(problem, UNANCHORED)
    if len(short := _short(objective, settled, rows, count)):
        found = _away_from_rows(plain, short, 2 * count, seed)
        anchor = nearest_cases(reference, wanted, found.points, 1)[:, 0] * follows_cases
        second = objective.evaluate(found.owner, found.points, anchor)
        settled += _settle(objective, second, count) + prune(objective, second)
    answers = in_order(objective, choose(objective, _admissible(objective, settled), count))
    return plain.misses.beside(answers.owner, answers.points)


def _settle(objective: Objective, first: Candidates, count: int) -> Candidates:
    """The best starts brought near their anchors, and variants of them with one change fewer."""
    first = first[first.loss < np.inf]
    nearest = prune(objective, first[least_of_each(first.owner, first.loss, 2 * count)])
    nearest = prune(objective, approach(objective, nearest[objective.excess(nearest) <= 0]))
    parents = nearest[least_of_each(nearest.owner, nearest.loss, count)]
    variants, parent, _ = without_each(objective, parents)
    few = least_of_each(parent, variants.loss, count)
    return nearest + prune(objective, variants[few[variants.loss[few] < np.inf]])
