"""Choosing the best set of each size: add the best action, then improve each one in turn."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from butfor._tabular.actions.applying import Plan, Step
from butfor._tabular.actions.pool import Pool
from butfor._tabular.actions.steps import Changes, Ladder, ladders_for, plans_like
from butfor._tabular.arrays import Floats
from butfor._tabular.problem import Problem

MOST_ACTIONS = 10
_MOST_STEPS = 5
"""In one action. Nobody follows a longer rule."""

# These were chosen on the audit benchmark's tuning splits.
_PRICE = 30
"""Covering one more row is worth this many times the mean least effort, beyond the greatest."""
_ROUNDS, _FEW_ROUNDS = 8, 1
"""Of improving each action: for small sets and the size that was asked for, and for the rest."""
_SMALL_SET = 3
_RANDOM_TRIES, _BORROWED = 24, 4
"""Variants of an action in a round: with any other step, and with a costly row's own answer."""
_SEEDS = 40
"""Rows whose own answers are the first actions."""


def best_sets(
    problem: Problem,
    answers: Sequence[Changes],
    efforts: Floats,
    count: int,
    seed: int,
    advance: Callable[[int], None],
) -> list[list[Plan]]:
    """For 1, 2... actions, while more help. `answers` and `efforts` are each row's own."""
    pool = Pool(problem, _PRICE * efforts.mean() + efforts.max())
    ladders = ladders_for(problem, answers)
    variants = _Variants(problem, ladders, answers, _helpful(problem, pool, ladders), seed)
    pool.add(plan for row in range(min(_SEEDS, len(answers))) for plan in variants.like(row))
    sets: list[list[Plan]] = []
    while pool.plans and len(sets) < MOST_ACTIONS:
        before = sets[-1] if sets else []
        plans = [*before, pool.best_beside(before)]
        for _ in range(_ROUNDS if len(plans) <= _SMALL_SET or len(plans) == count else _FEW_ROUNDS):
            excess = pool.costs(plans) - efforts
            pool.add(variant for plan in plans for variant in variants.of(plan, excess))
            for place in range(len(plans)):
                plans[place] = pool.best_beside(plans[:place] + plans[place + 1 :])
        if not _each_helps(pool, plans):
            break
        sets.append(plans)
        advance(1)
    return sets


def _each_helps(pool: Pool, plans: list[Plan]) -> bool:
    """Whether no action can go without some row's being worse off."""
    whole = pool.costs(plans)
    return all((pool.costs(plans[:at] + plans[at + 1 :]) > whole).any() for at in range(len(plans)))


def _helpful(problem: Problem, pool: Pool, ladders: Sequence[Ladder]) -> dict[Step, float]:
    """The steps that bring rows nearer to the target, each with its weight in random draws."""
    sampled = [(ladder, ladder[:: -max(1, len(ladder) // 4)]) for ladder in ladders]
    margins = iter(pool.add((step,) for _, steps in sampled for step in steps))
    start, weights = problem.margins(problem.origins, np.arange(len(problem))), dict[Step, float]()
    for ladder, steps in sampled:
        gains = [np.where(np.isfinite(m := next(margins)), m - start, 0).mean() for _ in steps]
        if max(gains) > 0:
            weights |= dict.fromkeys(ladder, np.sqrt(max(gains)) / len(ladder))
    return weights


class _Variants:
    def __init__(
        self,
        problem: Problem,
        ladders: Sequence[Ladder],
        answers: Sequence[Changes],
        weights: dict[Step, float],
        seed: int,
    ) -> None:
        self._problem, self._ladders, self._answers = problem, ladders, answers
        self._rungs = {step: (each, at) for each in ladders for at, step in enumerate(each)}
        # A model that gives only labels may show no gain from any single step.
        weights = weights or dict.fromkeys(self._rungs, 1.0)
        self._steps, self._chances = list(weights), np.array(list(weights.values()))
        self._chances /= self._chances.sum()
        self._most = min(_MOST_STEPS, int(problem.bounds.max_changes.max()))
        self._random = np.random.default_rng(seed)

    def like(self, row: int) -> list[Plan]:
        plans = plans_like(self._problem, self._ladders, self._answers[row])
        return [self._joined((), plan) for plan in plans]

    def of(self, plan: Plan, excess: Floats) -> Iterator[Plan]:
        """`excess` is how much more each row now pays than it need."""
        random = self._random
        for step in plan:
            yield tuple(other for other in plan if other != step)
            yield from (self._joined(plan, [self._shifted(step, by)]) for by in (-3, -1, 1, 3))
        yield from (tuple(self._shifted(step, by) for step in plan) for by in (-2, -1, 1, 2, 6))
        for drawn in random.choice(len(self._steps), _RANDOM_TRIES, p=self._chances).tolist():
            # A new step often pays only if another is eased in return.
            eased = self._shifted(plan[random.integers(len(plan))], -int(random.integers(4)))
            yield self._joined(self._joined(plan, [eased]), [self._steps[drawn]])
        weights = np.maximum(excess, 0).astype(float) + 1e-9
        for row in random.choice(len(excess), _BORROWED, p=weights / weights.sum()).tolist():
            yield from (self._joined(plan, own) for own in self.like(row)[:1])

    def _shifted(self, step: Step, rungs: int) -> Step:
        ladder, at = self._rungs[step]
        return ladder[min(max(at + rungs, 0), len(ladder) - 1)]

    def _joined(self, plan: Plan, steps: Sequence[Step]) -> Plan:
        """The plan with these steps, in place of its own on the same features or at random."""
        new = list(steps)[: self._most]
        kept = [step for step in plan if all(step.feature != other.feature for other in new)]
        while len(kept) + len(new) > self._most:
            kept.pop(self._random.integers(len(kept)))
        return tuple(sorted(kept + new))
