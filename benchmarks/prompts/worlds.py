"""Simulated generators whose true rate is known for every masked prompt."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

import butfor


@dataclass(frozen=True)
class Setting:
    """`causes` gives the size of each separate cause; all the parts of one must be masked."""

    parts: int
    causes: tuple[int, ...] = (1,)
    high: float = 0.7
    low: float = 0.25
    threshold: float = 0.5
    damage: Callable[[int, int], float] = lambda masked, parts: 1.0
    """What is left of the rate once so many parts are masked, whichever they are."""
    additive: bool = False
    """Each masked part of a cause does its share, so that most of them are enough."""
    adjacent: bool = False
    spread: float | None = None
    """Scores are graded, with this standard deviation, instead of 0 or 1."""
    trait: dict = field(default_factory=dict)
    count: int = 1


class World:
    """One prompt of numbered words, with causes planted at random."""

    def __init__(self, setting, seed):
        self.setting, self.calls = setting, 0
        self._random = np.random.default_rng(seed)
        self._words = [f"w{index}" for index in range(setting.parts)]
        self.prompt = " ".join(self._words)
        size = sum(setting.causes)
        if setting.adjacent:
            chosen = self._random.integers(setting.parts - size + 1) + np.arange(size)
        else:
            chosen = self._random.choice(setting.parts, size, replace=False)
        planted = (self._words[index] for index in chosen)
        self.causes = [frozenset(next(planted) for _ in range(n)) for n in setting.causes]
        self._last = (None, 0.0)

    def rate(self, prompt):
        if prompt != self._last[0]:
            self._last = (prompt, self._rate(f" {prompt} "))
        return self._last[1]

    def _rate(self, padded):
        setting = self.setting
        masked = [[f" {word} " not in padded for word in cause] for cause in self.causes]
        gone = max((sum(cause) / len(cause) for cause in masked), default=0)
        effect = gone if setting.additive else float(gone == 1)
        left = setting.damage(padded.count("_"), setting.parts)
        return (setting.high + (setting.low - setting.high) * effect) * left

    def __call__(self, prompt):
        self.calls += 1
        rate, spread = self.rate(prompt), self.setting.spread
        if spread is None:
            return float(self._random.random() < rate)
        weight = max(rate * (1 - rate) / spread**2 - 1, 0.1)
        return self._random.beta(rate * weight + 1e-9, (1 - rate) * weight + 1e-9)

    def explain(self, **options):
        trait = butfor.Trait(float, self.setting.threshold, **self.setting.trait)
        explainer = butfor.PromptExplainer(self, trait)
        return explainer.explain(self.prompt, count=self.setting.count, **options)

    def is_false(self, answer):
        """Whether the masked prompt's true rate fails the goal, or the original already met it."""
        setting, rate = self.setting, self.rate(answer.input)
        relative = setting.trait.get("relative")
        target = setting.threshold if relative is None else relative * setting.high
        if setting.low > setting.high:
            return rate < target or setting.high >= target
        return rate >= target or setting.high < target

    def is_recalled(self, result):
        """Whether each planted cause came back exactly; if additive, enough of it and no more."""
        true = [answer for answer in result.counterfactuals if not self.is_false(answer)]
        found = [frozenset(change.before for change in answer.changes) for answer in true]
        matches = frozenset.issubset if self.setting.additive else frozenset.__eq__
        recalled = sum(any(matches(parts, cause) for parts in found) for cause in self.causes)
        return recalled >= min(len(self.causes), self.setting.count)
