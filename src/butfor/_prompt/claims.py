"""The tests behind every claim of a result. Each draws its own samples, after its claim is fixed."""

import math

import numpy as np

from butfor._prompt.betting import ErrorBudget, Values, shows_mean_below
from butfor._prompt.masking import NOTHING, Mask
from butfor._prompt.scale import answered
from butfor._prompt.trials import Trials
from butfor._prompt.variants import Ending, Finding

_MOST_FOR_AN_UNSEEN_TRAIT = 400


class Claims:
    def __init__(self, trials: Trials, alpha: float) -> None:
        self._trials, self._alpha = trials, alpha
        self._relative = trials.scale.trait._relative
        self._errors = ErrorBudget(alpha)
        # Claims that a part is needed have a budget of their own, and cost the explanations nothing.
        self._minimality_errors = ErrorBudget(alpha)

    def check_original(self) -> Ending | None:
        """None once the original is shown not to meet the goal; otherwise why the run ends."""
        trials = self._trials
        # A trait that takes more than half of the budget to detect leaves too little to explain it.
        floor, drawn = trials.left // 2, 0
        while trials.left > floor or drawn < 64:
            size = trials.batch(drawn)
            trials.draw({NOTHING: size})
            drawn += size
            values = trials.of(NOTHING)
            if len(values) < drawn / 4:
                if drawn >= 32 or not trials.left:
                    return "no_output"
            elif self._relative is not None:
                if self._knows_the_target(values) or drawn >= _MOST_FOR_AN_UNSEEN_TRAIT:
                    break
            elif shows_mean_below(1 - values, 1 - trials.level, self._errors.stake):
                return None
            elif shows_mean_below(values, trials.level, self._alpha / 2):
                return "trait_absent"
        return "trait_undecided" if self._relative is None else self._check_relative()

    def _knows_the_target(self, values: Values) -> bool:
        trials = self._trials
        error = math.sqrt(trials.variance(values) / len(values))
        return len(values) >= 24 and error < abs(trials.original - trials.level) / 4

    def _check_relative(self) -> Ending | None:
        """One positive score proves that there is something to halve."""
        trials = self._trials
        if not len(trials.of(NOTHING)):
            return "no_output"
        return None if trials.scale.trait._raises or trials.of(NOTHING).any() else "trait_absent"

    def confirm(self, mask: Mask) -> Finding | None:
        """The explanation, if fresh samples show that this variant meets the goal."""
        history = self._trials.variants.history[mask]
        already_seen = len(history)
        most = max(self._trials.left // 2, min(self._trials.left, 4 * self._trials.reserve))
        passed = self._test(mask, self._errors, most, meets_goal=True)
        return Finding(mask, history[already_seen:], set()) if passed else None

    def check_parts(self, finding: Finding) -> None:
        """A part is needed if the explanation is shown to fail without it."""
        assert finding.needed is not None
        for part in sorted(finding.mask):
            rest, most = finding.mask - {part}, 8 * self._trials.reserve
            if not rest or self._test(rest, self._minimality_errors, most, meets_goal=False):
                finding.needed.add(part)

    def _test(self, mask: Mask, errors: ErrorBudget, most: int, *, meets_goal: bool) -> bool:
        """Bet until the claim is shown, or would not be within `most` values. Quitting is safe."""
        values, drawn, passed = np.empty(0), 0, False
        while not passed and drawn < most:
            size = self._trials.batch(drawn, each=1 if self._relative is None else 2)
            fresh, level = self._fresh(mask, size)
            if meets_goal:
                values = np.append(values, np.nan_to_num(fresh, nan=1.0))
            else:
                values, level = np.append(values, 1 - answered(fresh)), 1 - level
            drawn += size
            passed = shows_mean_below(values, level, errors.stake)
            if _is_hopeless(values, level, errors.stake, most):
                break
        errors.settle(passed)
        return passed

    def _fresh(self, mask: Mask, count: int) -> tuple[Values, float]:
        """Values whose mean is below the returned level exactly if the variant meets the goal.

        For a relative goal the original's rate is unknown too, so each value pairs a fresh sample
        of the variant with one of the original: masked - relative * original, rescaled to [0, 1].
        """
        if self._relative is None:
            return self._trials.draw({mask: count})[mask], self._trials.level
        fresh, relative = self._trials.draw({mask: count, NOTHING: count}), self._relative
        paired = (fresh[mask] + relative * (1 - fresh[NOTHING])) / (1 + relative)
        return paired, self._trials.scale.mirrored(relative / (1 + relative))


def _is_hopeless(values: Values, level: float, alpha: float, most: int) -> bool:
    """Whether even a generous reading of the values needs more than `most` to pass."""
    if len(values) < 16:
        return False
    variance = (len(values) * values.var() + level * (1 - level)) / (len(values) + 1)
    best_gap = level - values.mean() + 2 * math.sqrt(variance / len(values))
    return bool(best_gap <= 0 or 2 * variance * -math.log(alpha) / best_gap**2 > most)
