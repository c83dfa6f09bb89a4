"""What each of a rejected row's columns costs it, beside the reference rows that are accepted.

A column's impact is the mean gain from giving it the accepted rows' values, with the rest of the
row as it is. For a model that adds up its columns' points, that is exactly the points lost
against the accepted rows' mean, which is how lenders rank reasons.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from butfor._core.errors import ModelError
from butfor._core.retries import without_waiting
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.faults import Setbacks
from butfor._tabular.goal import Goal, RangeGoal
from butfor._tabular.problem import Problem
from butfor._tabular.reference.sample import FEW_ROWS, MOST_ROWS, Reference

_GROUPS = 16
"""A column's accepted values are cut into this many groups, and one value stands for each."""

_PEERS = 16
"""Reference rows that test whether a model adds up, or that are given a hopeless row's values."""

_FEW_ACCEPTED = 100
"""With fewer accepted rows than this in the small sample, the large one is used."""

_BEST_SHARE = 0.1
"""Where the model accepts no reference row, this share of them, the nearest, stands in."""

_TOLERANCE = 1e-5
"""How far a sum of points may be from the model's own output: some add in single precision."""

_SATURATED = 28.0
"""Beyond these log-odds a probability has too few digits left to count points from."""


_DECIMALS = 6
"""Impacts are rounded, because a model's last digits can depend on the size of its batch."""


@dataclass(frozen=True)
class Baseline:
    """The accepted rows. Arrays are by feature and group, and the last group is the missing."""

    rows: Ints
    features: Ints
    values: Floats
    weights: Floats
    group: Ints
    """By accepted row and feature."""
    base: int | None = None
    """For a model that adds up, the reference row that its points are counted from."""
    points: Floats | None = None
    """For such a model, each group's mean points."""


@dataclass(frozen=True)
class Impacts:
    baseline: Baseline
    totals: Floats
    """By row and feature of the baseline."""
    gains: Floats
    """By row, feature and group: how far it is better than the row's own value."""
    exact: Bools


def impacts_of(problem: Problem) -> Impacts:
    """For rejected rows that share a target."""
    reference, wanted = problem.reference, int(problem.wanted[0])
    # Without its rules, so that a derived column is judged as an input in its own right.
    problem = replace(problem, bounds=replace(problem.bounds, rule_sets=()))
    baseline = reference.cached(("baseline", wanted), lambda: _baseline(reference, wanted))
    gains, exact = _exact_gains(problem, baseline)
    if len(rest := np.flatnonzero(~exact)):
        gains[rest] = _estimated_gains(problem.take(rest), baseline)
    gains = np.nan_to_num(gains) * baseline.weights
    totals = gains.sum(axis=2).round(_DECIMALS)
    if len(hopeless := np.flatnonzero(totals.max(axis=1) <= 0)):
        totals[hopeless] = _losses(problem.take(hopeless), baseline).round(_DECIMALS)
        gains[hopeless], exact[hopeless] = baseline.weights, False
    return Impacts(baseline, totals, gains, exact)


def _estimated_gains(problem: Problem, baseline: Baseline) -> Floats:
    """What each row gains by taking the value that stands for each group."""
    origins, rows = problem.origins, np.arange(len(problem))
    standings = np.full((len(rows), *baseline.values.shape), np.nan)
    asked = baseline.weights > 0
    if problem.stand_in is not None:
        point, place = np.indices(standings.shape[:2]).reshape(2, -1)
        scans = point, baseline.features[place], baseline.values[place]
        outputs = problem.stand_in.sweep(origins, *scans)
        found = _standing(problem.reference.goal, outputs, int(problem.wanted[0]))
        standings = found.reshape(standings.shape)
        asked &= np.isnan(baseline.values)  # A sweep cannot make a value missing.
    row, place, group = np.nonzero(np.broadcast_to(asked, standings.shape))
    changed = _changed(origins[row], baseline.features[place], baseline.values[place, group])
    found = _standings(problem, np.vstack([origins, changed]), np.append(rows, row))
    standings[row, place, group] = found[len(rows) :]
    return np.asarray(standings - found[: len(rows), None, None])


def gains_with_consequences(problem: Problem, row: Ints, feature: Ints, values: Floats) -> Floats:
    """What a row gains by each value in its line, with derived columns following. NaN stays."""
    line, group = np.nonzero(~np.isnan(values))
    changed = _changed(problem.origins[row[line]], feature[line], values[line, group])
    points = np.vstack([problem.origins[row], changed])
    found = _standings(problem, points, np.append(row, row[line]))
    gains = np.full(values.shape, np.nan)
    gains[line, group] = found[len(row) :] - found[line]
    return gains


def _losses(problem: Problem, baseline: Baseline) -> Floats:
    """What accepted rows lose by taking each row's values.

    This still shows what is wrong with a row so far from the target that no one change moves it.
    """
    peers = problem.reference.points[baseline.rows[:_PEERS]]
    row, peer = np.indices((len(problem), len(peers))).reshape(2, -1)
    points = _swaps(peers[peer], problem.origins[row], baseline.features)
    found = _standings(problem, np.vstack(list(points)), row.repeat(points.shape[1]))
    found = found.reshape(len(problem), len(peers), -1)
    return np.asarray(np.nan_to_num(found[..., :1] - found[..., 1:-1]).mean(axis=1))


def _exact_gains(problem: Problem, baseline: Baseline) -> tuple[Floats, Bools]:
    """The gains in a scorecard's points, and the rows whose points do add up to their score."""
    reference, rows, wanted = problem.reference, np.arange(len(problem)), int(problem.wanted[0])
    if baseline.points is None:
        return np.zeros((len(rows), *baseline.values.shape)), np.zeros(len(rows), bool)
    terms = reference.additive
    if terms and len(terms.intercept) == 1 and not isinstance(reference.goal, RangeGoal):
        added = terms.contributions(np.vstack([reference.points[baseline.base], problem.origins]))
        own = (added[1:] - added[0])[:, baseline.features] * (1 if wanted else -1)
        return baseline.points - own, np.isfinite(own).all(axis=(1, 2))
    starts = np.broadcast_to(reference.points[baseline.base], problem.origins.shape)
    points = _swaps(starts, problem.origins, baseline.features)
    owner = rows.repeat(points.shape[1])
    found = _scores(reference, wanted, points, lambda flat: _outputs(problem, flat, owner))
    own = found[:, 1:-1] - found[:, :1]
    return baseline.points - own[..., None], _adds_up(reference.goal, found)


def _swaps(starts: Floats, ends: Floats, features: Ints) -> Floats:
    """For each pair: the start, the start with each one of the end's values, and the end."""
    points = np.repeat(starts[:, None], len(features) + 2, axis=1)
    points[:, np.arange(1, len(features) + 1), features] = ends[:, features]
    points[:, -1] = ends
    return points


def _adds_up(goal: Goal, standings: Floats) -> Bools:
    """Whether, in each line of `_swaps`, the single changes sum to the whole change."""
    with np.errstate(invalid="ignore"):
        summed = standings[:, 0] + (standings[:, 1:-1] - standings[:, :1]).sum(axis=1)
    if isinstance(goal, RangeGoal):
        return np.asarray(
            np.abs(summed - standings[:, -1]) <= _TOLERANCE * np.abs(standings).max(1)
        )
    gap = np.abs(special.expit(summed) - special.expit(standings[:, -1]))
    return np.asarray(np.isfinite(summed) & (gap <= _TOLERANCE))


def _scores(
    reference: Reference, wanted: int, points: Floats, outputs_of: Callable[[Floats], Floats]
) -> Floats:
    """Standings that are exact enough to count points from, or else infinite.

    A linear model's sum is read off its terms, which neither saturates nor needs probabilities.
    """
    flat, goal, terms = points.reshape(-1, points.shape[-1]), reference.goal, reference.additive
    if isinstance(goal, RangeGoal):
        scores = _standing(goal, outputs_of(flat), wanted)
    elif terms is not None and len(terms.intercept) == 1:
        scores = terms.sums(flat)[:, 0] * (1 if wanted else -1)
    else:
        scores = special.logit(outputs_of(flat)[:, wanted].clip(0, 1))
        scores = np.where(np.abs(scores) > _SATURATED, np.copysign(np.inf, scores), scores)
    return scores.reshape(points.shape[:-1])


def _changed(starts: Floats, feature: Ints, values: Floats) -> Floats:
    points = starts.copy()
    points[np.arange(len(points)), feature] = values
    return points


def _standing(goal: Goal, outputs: Floats, wanted: int) -> Floats:
    """The scale of impacts, on which higher is better: log-odds, or the prediction's own."""
    score = goal.score(outputs, np.full(len(outputs), wanted))
    if isinstance(goal, RangeGoal):
        if np.isinf(goal.low) or np.isinf(goal.high):
            return score if np.isinf(goal.high) else -score
        return np.asarray(-np.maximum(goal.low - score, score - goal.high).clip(0))
    score = score.clip(0, 1)
    return np.asarray(np.log(score + goal.softening) - np.log(1 - score + goal.softening))


def _standings(problem: Problem, points: Floats, owner: Ints) -> Floats:
    return _standing(problem.reference.goal, _outputs(problem, points, owner), problem.wanted[0])


def _outputs(problem: Problem, points: Floats, owner: Ints) -> Floats:
    """NaN for the points that the model fails on."""
    outputs = np.full((len(points), problem.reference.model.probe_outputs.shape[1]), np.nan)

    def ask(among: Ints, group: Ints | slice) -> Floats:
        asked = among[group]
        outputs[asked] = problem.predictions(points[asked], owner[asked]).outputs
        return np.zeros(len(asked))

    try:
        with without_waiting():
            ask(np.arange(len(points)), slice(None))
    except ModelError:
        for row in np.unique(owner).tolist():
            own = np.flatnonzero(owner == row)
            setbacks = problem.usage.setbacks.setdefault(int(problem.source[row]), Setbacks())
            setbacks.margins(partial(ask, own), points[own], problem.origins[row])
    return outputs


def _baseline(reference: Reference, wanted: int) -> Baseline:
    few = np.flatnonzero(reference.accepted(wanted, FEW_ROWS))
    baseline = _grouped(reference, few if len(few) >= _FEW_ACCEPTED else _best(reference, wanted))
    try:
        with without_waiting():
            return _with_points(reference, wanted, baseline) or baseline
    except ModelError:  # The rows' own probes will meet the fault, and say so.
        return baseline


def _best(reference: Reference, wanted: int) -> Ints:
    """All the accepted rows; without any, the nearest to it."""
    if len(accepted := np.flatnonzero(reference.accepted(wanted, MOST_ROWS))):
        return accepted
    standing = _standing(reference.goal, reference.outputs(MOST_ROWS), wanted)
    return np.flatnonzero(standing >= np.quantile(standing, 1 - _BEST_SHARE))


def _grouped(reference: Reference, rows: Ints) -> Baseline:
    features = np.flatnonzero([feature.kind != "carried" for feature in reference.schema.features])
    values = np.full((len(features), _GROUPS + 1), np.nan)
    group = np.full((len(rows), len(features)), _GROUPS)
    for place, column in enumerate(reference.points[rows][:, features].T):
        known = ~np.isnan(column)
        distinct, which, counts = np.unique(column[known], return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2) / known.sum()
        parts = np.arange(len(distinct)) if len(distinct) <= _GROUPS else ranks * _GROUPS // 1
        group[known, place] = np.unique(parts, return_inverse=True)[1][which]
        for number in range(len(np.unique(parts))):
            members = column[group[:, place] == number]
            values[place, number] = np.quantile(members, 0.5, method="lower")
    counts = np.array([np.bincount(groups, minlength=_GROUPS + 1) for groups in group.T])
    return Baseline(rows, features, values, counts / len(rows), group)


def _with_points(reference: Reference, wanted: int, few: Baseline) -> Baseline | None:
    """The baseline over all accepted rows with their points, if the model adds points up.

    Its outputs tell, so a scorecard may be a Pipeline, boosted stumps or a plain function.
    """
    goal, features = reference.goal, few.features
    nearness = np.abs(_standing(goal, reference.model.probe_outputs, wanted))
    base = int(nearness.argmin())
    start = reference.points[base]

    def outputs(points: Floats) -> Floats:
        if reference.forest is not None:
            return reference.forest.outputs(points)
        frame = reference.schema.frame(points, [reference.row(base)], np.zeros(len(points), int))
        return reference.model.outputs(frame)

    peers = np.vstack([reference.points[:_PEERS], reference.points[few.rows[-_PEERS:]]])
    probes = _swaps(np.broadcast_to(start, peers.shape), peers, features)
    found = _scores(reference, wanted, probes, outputs)
    if not _adds_up(goal, found).all():
        return None
    baseline = _grouped(reference, _best(reference, wanted))
    points = np.zeros(baseline.values.shape)
    for place, feature in enumerate(features):
        distinct, which = np.unique(reference.points[baseline.rows, feature], return_inverse=True)
        starts = np.broadcast_to(start, (len(distinct), len(start)))
        own = _scores(reference, wanted, _changed(starts, feature, distinct), outputs)[which]
        if not np.isfinite(own).all():
            return None
        points[place] = np.bincount(baseline.group[:, place], own - found[0, 0], _GROUPS + 1)
    sizes = np.maximum(baseline.weights * len(baseline.rows), 1)
    return replace(baseline, base=base, points=points / sizes)
