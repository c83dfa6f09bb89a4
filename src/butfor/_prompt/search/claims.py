"""The tests behind a result's claims. Each draws its own samples, after its claim is fixed."""

import math
from dataclasses import dataclass, field

import numpy as np

from butfor._prompt.sampling.sampler import Sample
from butfor._prompt.search.causes import Cause, Ending
from butfor._prompt.search.guard import Guard
from butfor._prompt.search.trials import Trials
from butfor._prompt.statistics.betting import ErrorBudget, Floats, shows_mean_below, values_needed
from butfor._prompt.statistics.scale import at_worst, scored
from butfor._prompt.text.masking import NOTHING, Mask

_FEWEST_OF_THE_ORIGINAL = 64
"""Drawn however small the budget, since a run that cannot show the trait ends there."""
_LEAST_SCORED_SHARE, _FEWEST_TO_CALL_SILENT = 1 / 4, 32
"""Missing outputs count against an explanation, so none could pass among so many of them."""
_FEWEST_FOR_A_TARGET, _TARGET_PRECISION = 24, 1 / 4
"""A relative target steers well once its standard error is this share of the way down to it."""
_MOST_FOR_AN_UNSEEN_TRAIT = 400
"""A trait that shows in none of so many samples is too rare to halve within a usual budget."""
_FIRST_TRY = 2, 12
"""In reserves: enough for a clear candidate at the least, and for a fair one at the most."""
_FIRST_SHARE, _SECOND_SHARE = 1 / 3, 3 / 4
"""Of the budget left: a first try leaves room for other candidates, and a second for the parts."""
_RESERVES_A_PART = 8
"""Showing that a part is needed is worth less than an explanation, so it gives up sooner."""
_FEWEST_TO_QUIT, _GENEROSITY = 16, 2
"""A test quits only on enough values, read this many standard errors in the claim's favour."""
_SMALLEST_LAST_ROUND = 2
"""A test that is about to pass takes small rounds, which waste few samples past that point."""


@dataclass
class _Bet:
    """One claim's stake, and the samples that were drawn to test it and for nothing else."""

    alpha: float
    values: Floats = field(default_factory=lambda: np.empty(0))
    samples: list[Sample] = field(default_factory=list)


class Claims:
    def __init__(self, trials: Trials, errors: ErrorBudget, guard: Guard | None) -> None:
        self._guard = guard
        self._trials, self._alpha = trials, errors.alpha
        self._relative = trials.scale.criterion.relative
        self._errors = errors
        self._bets: dict[Mask, _Bet] = {}
        # Claims that a part is needed have their own budget, and cost the explanations nothing.
        self._minimality_errors = ErrorBudget(errors.alpha)

    def check_original(self) -> Ending | None:
        """None once the original is shown not to meet the goal; otherwise why the run ends."""
        trials = self._trials
        # A trait that takes more than half of the budget to detect leaves too little to explain it.
        floor, drawn = trials.left // 2, 0
        while trials.left > floor or drawn < _FEWEST_OF_THE_ORIGINAL:
            size = trials.round_size(drawn)
            if self._relative is None:
                size = _no_more_than_needed(
                    size, 1 - trials.of(NOTHING), 1 - trials.level, self._errors.stake
                )
            size = max(size, trials.least_round)
            trials.draw({NOTHING: size})
            drawn += size
            values = trials.of(NOTHING)
            if len(values) < drawn * _LEAST_SCORED_SHARE:
                if drawn >= _FEWEST_TO_CALL_SILENT or not trials.left:
                    return "no_output"
            elif self._relative is not None:
                if self._knows_the_target(values) or drawn >= _MOST_FOR_AN_UNSEEN_TRAIT:
                    break
            elif shows_mean_below(1 - values, 1 - trials.level, self._errors.stake):
                return None
            elif shows_mean_below(values, trials.level, self._alpha / 2):
                return "trait_absent"
        return "trait_undecided" if self._relative is None else self._check_relative()

    def _knows_the_target(self, values: Floats) -> bool:
        trials = self._trials
        error = math.sqrt(trials.variance(values) / len(values))
        distance = abs(trials.original - trials.level)
        return len(values) >= _FEWEST_FOR_A_TARGET and error < distance * _TARGET_PRECISION

    def _check_relative(self) -> Ending | None:
        """One positive score proves that there is something to halve."""
        trials = self._trials
        if not len(trials.of(NOTHING)):
            return "no_output"
        return None if trials.scale.criterion.raises or trials.of(NOTHING).any() else "trait_absent"

    def confirm(self, mask: Mask) -> Cause | None:
        """The explanation, if fresh samples show that this variant meets the goal.

        The first try is short, since a clearer candidate is often cheaper than a narrow proof.
        A second takes up the same bet where it stopped, and may use most of the budget.
        """
        trials, is_new = self._trials, mask not in self._bets
        bet = self._bets.setdefault(mask, _Bet(self._errors.stake))
        least, most = (reserves * trials.reserve for reserves in _FIRST_TRY)
        short = min(most, max(int(trials.left * _FIRST_SHARE), least))
        most = short if is_new else len(bet.values) + int(trials.left * _SECOND_SHARE)
        passed = self._test(bet, mask, most, meets_goal=True)
        if passed and self._guard and not self._test_guard(self._guard, bet, mask):
            passed = False
            trials.variants.unguarded.append(mask)
        if is_new:
            self._errors.settle(passed)
        # Without its only part, an explanation is the original, which was shown to fail.
        return Cause(mask, bet.samples, set(mask if len(mask) == 1 else ())) if passed else None

    def _test_guard(self, guard: Guard, bet: _Bet, mask: Mask) -> bool:
        """A second bet on the same samples. Both must win, so they can share one stake."""
        trials, history = self._trials, self._trials.variants.history[mask]
        own = _Bet(bet.alpha, guard.values(bet.samples))
        most = len(own.values) + int(trials.left * _FIRST_SHARE)
        while not shows_mean_below(own.values, guard.level, own.alpha):
            if len(own.values) >= most or _is_hopeless(own, guard.level, most):
                return False
            seen_before = len(history)
            trials.draw({mask: trials.round_size(len(own.values))}, sure=True)
            own.values = np.append(own.values, guard.values(history[seen_before:]))
        return True

    def check_parts(self, cause: Cause) -> None:
        """A part is needed if the explanation is shown to fail without it."""
        assert cause.needed is not None
        for part in sorted(cause.mask):
            rest, bet = cause.mask - {part}, _Bet(self._minimality_errors.stake)
            most = _RESERVES_A_PART * self._trials.reserve
            passed = self._test(bet, rest, most, meets_goal=False)
            self._minimality_errors.settle(passed)
            if passed:
                cause.needed.add(part)

    def _test(self, bet: _Bet, mask: Mask, most: int, *, meets_goal: bool) -> bool:
        """Bet until the claim is shown, or would not be within `most` values. Quitting is safe."""
        history, level = self._trials.variants.history[mask], self._level
        level = level if meets_goal else 1 - level
        while len(bet.samples) < most * self._trials.scale.block:
            size = self._trials.round_size(len(bet.values), each=1 if self._relative is None else 2)
            size = _no_more_than_needed(size, bet.values, level, bet.alpha)
            size = max(size, self._trials.least_round)
            seen_before = len(history)
            fresh = self._fresh(mask, size)
            bet.samples += history[seen_before:]
            if meets_goal:
                bet.values = np.append(bet.values, at_worst(fresh))
            else:
                bet.values = np.append(bet.values, 1 - scored(fresh))
            if shows_mean_below(bet.values, level, bet.alpha):
                return True
            if _is_hopeless(bet, level, most):
                break
        return False

    @property
    def _level(self) -> float:
        if self._relative is None:
            return self._trials.level
        return self._trials.scale.mirrored(self._relative / (1 + self._relative))

    def _fresh(self, mask: Mask, count: int) -> Floats:
        """Values whose mean is below `_level` exactly if the variant meets the goal.

        For a relative goal the original's rate is unknown too, so each value pairs a fresh sample
        of the variant with one of the original: masked - relative * original, rescaled to [0, 1].
        """
        if self._relative is None:
            return self._trials.draw({mask: count}, sure=True)[mask]
        fresh = self._trials.draw({mask: count, NOTHING: count}, sure=True)
        relative = self._relative
        return (fresh[mask] + relative * (1 - fresh[NOTHING])) / (1 + relative)


def _no_more_than_needed(size: int, values: Floats, level: float, alpha: float) -> int:
    """A round's size, cut to what would end the test with luck, or with values like the last."""
    if not len(values):
        return size
    if not np.ptp(values):
        return values_needed(values, values[0], level, alpha, size)
    lucky = values_needed(values, (values.min() + values.mean()) / 2, level, alpha, size)
    return max(lucky, min(size, _SMALLEST_LAST_ROUND))


def _is_hopeless(bet: _Bet, level: float, most: int) -> bool:
    """Whether even a generous reading of the values needs more than `most` to pass."""
    values = bet.values
    if len(values) < _FEWEST_TO_QUIT // (1 if (values < level).any() else 2):
        return False
    variance = (len(values) * values.var() + level * (1 - level)) / (len(values) + 1)
    distance = level - values.mean() + _GENEROSITY * math.sqrt(variance / len(values))
    return bool(distance <= 0 or 2 * variance * -math.log(bet.alpha) / distance**2 > most)
