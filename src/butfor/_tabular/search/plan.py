"""The search as its stages: propose, refine, widen where answers are short, choose."""

from dataclasses import replace

import numpy as np

from butfor._tabular.arrays import Ints, least_of_each, rank_in_group
from butfor._tabular.problem import Problem, Proposals
from butfor._tabular.reference.neighbours import core_of, nearest_cases
from butfor._tabular.search import starts
from butfor._tabular.search.candidates import Appraiser, Candidates
from butfor._tabular.search.choosing import choose
from butfor._tabular.search.exact.optimum import optimum
from butfor._tabular.search.grid import ladder_for
from butfor._tabular.search.growth import RESERVE, grow, grow_from_rows
from butfor._tabular.search.preferences import PREFERENCES, WIDER, Effort, Preference
from butfor._tabular.search.refining import approach, loosened, prune, shrink, without_each
from butfor._tabular.search.surrogates import witnesses_for


def search(problem: Problem, prefer: str, count: int, seed: int) -> Proposals:
    """Up to `count` answers for each row. The rows must be refused, and share one target."""
    preference, wanted = PREFERENCES[prefer], int(problem.wanted[0])
    if preference.anchor != "none" and len(problem.reference.cases(wanted)):
        return _towards_anchors(problem, preference, count, seed)
    preference = preference if preference.anchor == "none" else PREFERENCES["balanced"]
    witnesses = witnesses_for(problem.reference, wanted, preference.witnesses)
    appraiser = Appraiser(problem, preference, witnesses)
    answers = _away_from_rows(appraiser, np.arange(len(problem)), count, seed)
    return appraiser.misses.beside(answers.owner, answers.points)


def _short(appraiser: Appraiser, answers: Candidates, rows: Ints, count: int) -> Ints:
    """The rows with fewer than `count` different sets of changes."""
    best = appraiser.best(_admissible(appraiser, answers), count)
    return rows[np.isinf(appraiser.bar(best, count)[rows])]


def _away_from_rows(appraiser: Appraiser, rows: Ints, count: int, seed: int) -> Candidates:
    preference, forest = appraiser.preference, appraiser.problem.forest
    effort = preference.tree_effort if forest else preference.effort
    settled = _attempt(appraiser, rows, effort, count, seed)
    for wider in WIDER:
        short = _short(appraiser, settled, rows, count)
        if len(short) and wider.beam > effort.beam:
            settled += _attempt(appraiser, short, wider, count, seed)
    if forest and preference.is_minimal:
        best = appraiser.best(_admissible(appraiser, settled), 1)
        settled += prune(appraiser, optimum(appraiser, best, rows))
    return choose(appraiser, _admissible(appraiser, settled), count)


def _admissible(appraiser: Appraiser, candidates: Candidates) -> Candidates:
    return candidates[(appraiser.excess(candidates) <= 0) & (candidates.loss < np.inf)]


def _attempt(appraiser: Appraiser, rows: Ints, effort: Effort, count: int, seed: int) -> Candidates:
    """Valid candidates that hold no needless change."""
    keep = count + effort.spare
    ladder = ladder_for(appraiser.problem, effort.rungs, appraiser.preference.fineness)
    whole_ladder = replace(ladder, values=ladder.values.copy())
    pool = grow_from_rows(appraiser, rows, ladder, effort, keep)
    if effort.prototypes:
        others = starts.from_prototypes(appraiser, rows, effort.prototypes)
        if effort.random_starts:
            others += starts.at_random(appraiser, rows, whole_ladder, effort.random_starts, seed)
        appraiser.note_misses(others)
        pool += prune(appraiser, appraiser.best(others, effort.prototypes))
    pool = appraiser.best(pool, RESERVE * keep)
    is_reserve = rank_in_group(pool.owner) >= keep
    settled = _refined(appraiser, pool[~is_reserve])
    # Refining can make two candidates one, and then the next in line step up.
    is_needed = is_reserve & np.isin(pool.owner, _short(appraiser, settled, rows, count))
    if is_needed.any():
        settled += _refined(appraiser, prune(appraiser, pool[is_needed]))
    for _ in range(effort.swaps):
        best = appraiser.best(settled, keep)
        beam = loosened(appraiser, best[least_of_each(best.owner, best.loss, 2)])
        beam = beam[least_of_each(beam.owner, beam.shortfall, effort.beam)]
        grown = grow(appraiser, beam, best[:0], ladder, replace(effort, depth=3, beam=3), 4)
        settled += _refined(appraiser, grown)
    return settled


def _refined(appraiser: Appraiser, candidates: Candidates) -> Candidates:
    return prune(appraiser, shrink(appraiser, candidates))


def _towards_anchors(problem: Problem, preference: Preference, count: int, seed: int) -> Proposals:
    """Start at the anchors, as far as the rules allow, and give up only what matters little."""
    reference, wanted, rows = problem.reference, int(problem.wanted[0]), np.arange(len(problem))
    core = core_of(reference, wanted)
    assert core is not None
    follows_cases = preference.anchor == "case"
    if follows_cases:
        anchors = reference.points
        anchor = starts.prototypes_for(problem, rows, 4 * count + 10, few=False).ravel()
    else:
        # The centre may resemble nobody, so the real rows around it are anchors too.
        anchors = np.vstack([core.centre, reference.points[core.rows]])
        anchor = np.tile(np.arange(len(anchors)), len(rows))
    appraiser = Appraiser(problem, preference, anchors=anchors, centre=core.centre)
    owner = np.repeat(rows, len(anchor) // len(rows))
    first = appraiser.appraise(
        owner, problem.limits.project(owner, anchors[anchor], preference.fineness), anchor
    )
    settled = _settle(appraiser, first, count)
    plain = Appraiser(problem, replace(PREFERENCES["balanced"], witnesses="none"))
    if len(short := _short(appraiser, settled, rows, count)):
        found = _away_from_rows(plain, short, 2 * count, seed)
        anchor = nearest_cases(reference, wanted, found.points, 1)[:, 0] * follows_cases
        second = appraiser.appraise(found.owner, found.points, anchor)
        settled += _settle(appraiser, second, count) + prune(appraiser, second)
    answers = choose(appraiser, _admissible(appraiser, settled), count)
    return plain.misses.beside(answers.owner, answers.points)


def _settle(appraiser: Appraiser, first: Candidates, count: int) -> Candidates:
    """The best starts brought near their anchors, and variants of them with one change fewer."""
    first = first[first.loss < np.inf]
    nearest = prune(appraiser, first[least_of_each(first.owner, first.loss, 2 * count)])
    nearest = prune(appraiser, approach(appraiser, nearest[appraiser.excess(nearest) <= 0]))
    parents = nearest[least_of_each(nearest.owner, nearest.loss, count)]
    variants, parent, _ = without_each(appraiser, parents)
    few = least_of_each(parent, variants.loss, count)
    return nearest + prune(appraiser, variants[few[variants.loss[few] < np.inf]])
