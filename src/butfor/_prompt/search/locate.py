"""Cause one part that matters among many: a noisy binary search, led by a Bayesian belief.

Starting from a base variant, groups of parts are flipped: masked, or else restored. The belief is
over which part moves the mean when it is flipped, or that none does. It only steers the sampling,
so a generator that fits it badly costs samples and never yields a false explanation.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from butfor._prompt.sampling.sampler import BudgetSpentError
from butfor._prompt.search.trials import Trials, smoothed_mean
from butfor._prompt.statistics.betting import Floats
from butfor._prompt.statistics.scale import at_worst
from butfor._prompt.text.masking import NOTHING, Mask
from butfor._prompt.text.prompt import Part

FEW_PARTS = 12
"""Up to so many parts, it is affordable to try each of them alone."""
_GROUPS = 4
"""A round cuts the parts into quarters, and pairs these up where the prompt can bear that."""
_CHANCE_OF_NONE = 0.3
"""The prior that no single part matters, which is common: causes come in pairs, or not at all."""
_SURE, _IF_OUT_OF_PATIENCE, _IF_OUT_OF_BUDGET = 0.85, 0.5, 0.25
"""The chance at which a part is proposed. A wrong one only costs a failed test."""
_DOUBT_OF_NONE = 0.2
"""Giving up is allowed more doubt than proposing, since a harder look can follow."""
_NEAR, _FAR = 0.3, 0.8
"""The original's log-odds above the level, between which the doubt allowed grows to its full."""
_USUAL_DISTANCE, _MOST_STRENGTH = 1.3, 2
"""An original further above the level, in log-odds, needs stronger effects to take it there."""
_MOST_DOUBT = 0.5
"""Even a glance goes on until "none" is the likelier answer."""
_STEPS_A_GROUP = 0.5
"""Few samples a round let each round's groups follow from the last, which saves a tenth."""
_STEPS_OF_THE_BASE = 3
"""Every group is compared with the base, so it gets more samples than any of them."""
_STEPS_OF_PATIENCE = 16
"""For each unit of log(parts): several times what a clear cause takes."""
_ROUND_GROWTH = 40
"""A group gets a fortieth of what was spent so far, so that a long search takes few rounds."""
_MOST_FLIPPED = 3
"""With over one part in so many flipped, they interfere in ways that the belief leaves out."""
_MOST_CROWDING = 0.8
"""A group should be expected to hold less than one rival, or as much damage."""
_ROUND_UP = 0.3
"""A likely part gets another group once its chance fills all but this much of it."""
_SPREADS = 2
"""So many standard deviations hold nearly all the values."""
_LEAST_EXPONENT = -60
"""Far below this, float32 turns subnormal, and slow."""

# What else is unknown, as (value, prior weight). All but the rivals are in log-odds.
# How far the groups without the part lie from the base, which any flip at all may disturb:
_OFFSETS = [(-2.0, 1), (-1.2, 2), (-0.6, 4), (-0.25, 5), (0.0, 6), (0.4, 4), (1.0, 1)]
# How far the part itself lowers the mean:
_EFFECTS = [(0.6, 1), (1.1, 2), (1.7, 3), (2.5, 3), (4.0, 2)]
# How far flipping every part would lower it by sheer damage, and how many rivals act like the part:
_BACKGROUNDS = [
    ((-1.0, 0), 1),
    ((0.0, 0), 8),
    ((1.0, 0), 3),
    ((2.5, 0), 2),
    ((6.0, 0), 1),
    ((15.0, 0), 0.5),
    ((0.0, 2), 2),
    ((0.0, 7), 1),
    ((0.0, 25), 0.5),
]
_OFFSET, _EFFECT, _DAMAGE, _RIVALS, _PRIOR = np.array(
    [
        (offset, effect, damage, rivals, a * b * c)
        for offset, a in _OFFSETS
        for effect, b in _EFFECTS
        for (damage, rivals), c in _BACKGROUNDS
        # Rivals that only bring a raised mean back to the base could never be told from none.
        if not rivals or (offset <= 0 and effect > 1)
    ],
    dtype=np.float32,
).T.copy()


class _Belief:
    """Log-likelihoods for each part and each combination of the other unknowns."""

    def __init__(self, parts: int, base_mean: float, strength: float) -> None:
        self._parts, self._effects = parts, _EFFECT * np.float32(strength)
        self._unflipped = _log_odds(base_mean) + _OFFSET
        self._shared = np.log(_PRIOR, dtype=np.float64)
        self._gains = np.zeros((parts, len(_PRIOR)), dtype=np.float32)

    def update(self, group: Sequence[int], values: Floats) -> None:
        share = len(group) / self._parts
        high = self._unflipped - _DAMAGE * share
        without, within = 1 / (1 + np.exp(-high)), 1 / (1 + np.exp(self._effects - high))
        without = within + (without - within) * np.exp(-_RIVALS * share)
        shown, hidden = float(values.sum()), float(len(values) - values.sum())
        outside, inside = (shown * np.log(p) + hidden * np.log1p(-p) for p in (without, within))
        self._shared += outside
        self._gains[np.asarray(group)] += inside - outside

    def posterior(self) -> tuple[Floats, float, float]:
        """The chance of each part, that of none, and the share of parts that a group can hold."""
        shared = (self._shared - self._shared.max()).astype(np.float32)
        joint = self._gains + shared
        peak = max(float(joint.max()), 0.0)
        joint = np.exp(np.maximum(joint - peak, _LEAST_EXPONENT))
        joint *= (1 - _CHANCE_OF_NONE) / self._parts
        none = np.exp(np.maximum(shared - peak, _LEAST_EXPONENT)) * _CHANCE_OF_NONE
        total = float(joint.sum() + none.sum())
        # A group so large that it moves the mean whatever it holds tells nothing.
        crowding = float((joint.sum(axis=0) + none) @ (np.abs(_DAMAGE) / 2 + _RIVALS)) / total
        chances = joint.sum(axis=1, dtype=np.float64) / total
        return chances, float(none.sum()) / total, min(1 / 2, _MOST_CROWDING / crowding)


def locate(
    trials: Trials, base: Mask, pool: Sequence[Part], effort: float, spare: int
) -> Part | None:
    """A part of the pool that matters on its own, or None.

    If `base` masks none of the pool, masking that part lowers the mean. If it masks all of it,
    restoring that part raises the mean.
    """
    positions = {part: position for position, part in enumerate(pool)}
    restoring, (low, high) = pool[0] in base, _likely_range(trials)

    def falling(values: Floats) -> Floats:
        stretched: Floats = np.clip((values - low) / (high - low), 0, 1)
        return 1 - stretched if restoring else stretched

    of_base = trials.top_up(base, _STEPS_OF_THE_BASE * trials.step)
    distance = _log_odds(trials.original) - _log_odds(trials.level)
    strength = min(max(distance / _USUAL_DISTANCE, 1), _MOST_STRENGTH)
    belief = _Belief(len(pool), smoothed_mean(falling(of_base)), strength)
    for mask, values in trials.seen.items():
        flipped = mask ^ base
        if 0 < len(flipped) <= len(pool) // _MOST_FLIPPED + 1 and flipped <= positions.keys():
            belief.update([positions[part] for part in flipped], falling(values))

    wanted = effort * _STEPS_OF_PATIENCE * trials.step * math.log(_GROUPS * len(pool))
    patience = min(wanted, trials.left - spare)
    # Near the level, an effect too weak to be likely is still enough, so it must be ruled out too.
    doubt = _DOUBT_OF_NONE * (min(max(distance, _NEAR), _FAR) / _FAR / effort) ** 2
    doubt, spent = min(doubt, _MOST_DOUBT), 0
    while True:
        chances, none, share = belief.posterior()
        leader = int(chances.argmax())
        size = max(round(trials.step * _STEPS_A_GROUP), spent // _ROUND_GROWTH)
        size = max(size, trials.least_round // _GROUPS)
        if chances[leader] > _SURE or none > 1 - doubt:
            return pool[leader] if chances[leader] > _SURE else None
        is_last = not trials.affords(trials.reserve + _GROUPS * size)
        if is_last and chances[leader] < _IF_OUT_OF_BUDGET:
            raise BudgetSpentError
        if is_last or spent > patience:
            return pool[leader] if is_last or chances[leader] > _IF_OUT_OF_PATIENCE else None
        # Masking several words of a short prompt changes what it asks, so they go one by one.
        largest = 1 if len(pool) <= FEW_PARTS else max(1, math.ceil(share * len(pool)))
        groups = Counter(_halves(_groups(chances, largest), largest))
        masks = {base ^ frozenset(pool[at] for at in group): group for group in groups}
        fresh = trials.draw({mask: size * groups[group] for mask, group in masks.items()})
        for mask, group in masks.items():
            belief.update(list(group), falling(at_worst(fresh[mask])))
        spent += _GROUPS * size


def _log_odds(share: float) -> float:
    return math.log(share / (1 - share))


def _groups(chances: Floats, largest: int) -> list[tuple[int, ...]]:
    """Groups of about equal chance, the likeliest parts first. A very likely part fills several.

    Parts of equal chance stay in reading order, so a group is a passage and not a scatter.
    """
    order: NDArray[np.intp] = np.argsort(-chances, kind="stable")
    mass = np.cumsum(chances[order]) / chances.sum() * _GROUPS
    groups, start = list[tuple[int, ...]](), 0
    while len(groups) < _GROUPS:
        start %= len(order)
        before = mass[start - 1] if start else 0.0
        end = int(np.searchsorted(mass, before + 1 - 1e-6)) + 1
        end = min(end, start + largest, len(order))
        groups += [tuple(order[start:end].tolist())] * max(1, int(mass[start] - before + _ROUND_UP))
        start = end
    return groups[:_GROUPS]


def _halves(quarters: list[tuple[int, ...]], largest: int) -> list[tuple[int, ...]]:
    """A group that holds half of the chance tells a third more than one that holds a quarter."""
    a, b, c, d = map(set, quarters)
    halves = [tuple(sorted(half)) for half in (a | b, c | d, a | c, b | d)]
    return halves if a != b and max(map(len, halves)) <= largest else quarters


def _likely_range(trials: Trials) -> tuple[float, float]:
    """What to stretch to [0, 1], so that a small but steady effect counts as a large one."""
    original = trials.of(NOTHING)
    spread = _SPREADS * original.std()
    low = max(0.0, min(original.min(), 2 * trials.level - original.mean() - spread))
    high = max(original.max(), min(1.0, trials.original + spread), low + 1e-6)
    return float(low), float(high)
