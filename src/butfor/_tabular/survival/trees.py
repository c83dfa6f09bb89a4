"""Refits of a tree ensemble: their mean is the blurred copy's, their scatter follows its noise."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.goal import ClassGoal, Goal
from butfor._tabular.models.links import linked
from butfor._tabular.models.trees import Forest
from butfor._tabular.problem import Problem, Scans
from butfor._tabular.reference.sample import FEW_ROWS, Reference
from butfor._tabular.reference.small_forest import LEAST_ROWS, small_forest
from butfor._tabular.survival.blurring import blurred
from butfor._tabular.survival.outlook import Outlook

_COUNTED_ROWS = 5000
"""Rows sent down the trees to count how many each node rests on."""

_USUAL_ROWS = 256

_SHALLOW_JITTER, _SHALLOW_LEAVES = 0.3, 10
"""Trees of this few leaves fit the data by where they cut, and so their cuts move this much."""


@dataclass(frozen=True)
class Family:
    """How to blur a kind of ensemble, and how its refits scatter about the blurred copy.

    With T trees, the variance is `floor`^2 + noise * (`from_rows` + `from_seeds` / T). A search
    also finds the places where T random trees happen to agree, and refits fall back from those by
    `luck` * sqrt(noise) / T.
    """

    jitter: float
    shrinkage: float
    spread: float
    """The deviation of such classifiers' sums. A regressor's sums are scaled to it."""
    floor: float
    from_rows: float
    from_seeds: float = 0.0
    luck: float = 0.0


# Fitted to real refits on the advice benchmark's tuning split. A bagged forest needs no jitter:
# its trees are refits already, and their cuts scatter by themselves.
BOOSTED = Family(jitter=0.1, shrinkage=12, spread=2.0, floor=0.3, from_rows=1.35)
BAGGED = Family(
    jitter=0, shrinkage=3.5, spread=0.3, floor=0.05, from_rows=0.008, from_seeds=1.2, luck=3.8
)
FEW_TREES = Family(jitter=0.3, shrinkage=10, spread=0.3, floor=0.3, from_rows=0.85)
STAND_IN = Family(jitter=0.3, shrinkage=10, spread=0.3, floor=0.2, from_rows=0.25)


@dataclass(frozen=True)
class TreeRetraining:
    forest: Forest
    copy: Forest
    goal: Goal
    wanted: int
    family: Family
    unit: float = 1.0
    usual: float = 1.0
    """The scatter at a usual point."""

    @property
    def is_calibrated(self) -> bool:
        return self.family is not STAND_IN

    @classmethod
    def of(
        cls, forest: Forest, reference: Reference, wanted: int, family: Family | None = None
    ) -> Self:
        is_vote = forest.averaged or len(forest.trees.roots) == 1
        family = family or (BAGGED if forest.is_bagged else FEW_TREES if is_vote else BOOSTED)
        points = reference.points[:_COUNTED_ROWS]
        weight = reference.size / len(points)
        shallowness = min(_SHALLOW_LEAVES * len(forest.trees.roots) / len(forest.trees.leaves), 1)
        jitter = family.jitter and max(family.jitter, _SHALLOW_JITTER * shallowness)
        copy = blurred(forest, points, weight, jitter=jitter, shrinkage=family.shrinkage)
        made = cls(forest, copy, reference.goal, wanted, family)
        if not isinstance(made.goal, ClassGoal):
            spread = float(forest.sums(points[:_USUAL_ROWS]).std()) or 1.0
            made = replace(made, unit=spread / family.spread)
        usual = np.median(made.of_sums(copy.sums(points[:_USUAL_ROWS])).scatter)
        return replace(made, usual=float(usual))

    def survival(self, points: Floats, margin: Floats) -> Floats:
        return self.of_sums(self.copy.sums(points)).survival

    def outlook(self, problem: Problem, points: Floats, owner: Ints) -> tuple[Floats, Outlook]:
        sums = self.copy.sums(problem.completed(points, owner))
        return problem.margins(points, owner, self._own(problem, sums)), self.of_sums(sums)

    def sweep(
        self, problem: Problem, points: Floats, owner: Ints, scans: Scans
    ) -> tuple[Floats, Outlook]:
        sums, shape = problem.sweep_copy(self.copy, points, owner, scans), scans.values.shape
        margin = problem.sweep(points, owner, scans, self._own(problem, sums))
        flat = self.of_sums(sums)
        return margin, Outlook(flat.lead.reshape(shape), flat.scatter.reshape(shape))

    def _own(self, problem: Problem, sums: Floats) -> Floats | None:
        """The model's own outputs, where the copy holds them."""
        forest = self.forest
        if self.family.jitter or problem.forest is not forest:
            return None
        return linked(forest.link, sums[:, : forest.trees.leaves.shape[1]] + forest.offset)

    def of_sums(self, sums: Floats) -> Outlook:
        forest, family, goal = self.forest, self.family, self.goal
        noise, trees = np.maximum(sums[:, -1] / self.unit, 0), len(forest.trees.roots)
        variance = family.floor**2 + noise * (family.from_rows + family.from_seeds / trees)
        scatter: Floats = self.unit * np.sqrt(variance)
        sums = sums[:, -1 - forest.trees.leaves.shape[1] : -1] + forest.offset
        lead: Floats
        if isinstance(goal, ClassGoal) and forest.link in ("share", "logistic"):
            cut = min(goal.threshold or 0.5, 1 - 1e-6)
            if forest.link == "share":
                lead = (sums[:, 0] if self.wanted else 1 - sums[:, 0]) - cut
            else:
                lead = (sums[:, 0] if self.wanted else -sums[:, 0]) - special.logit(cut)
        else:
            outputs = linked(forest.link, sums)
            lead = goal.lead(outputs, self.wanted, log_odds=forest.link == "softmax")
            scatter = scatter * outputs[:, 0] if forest.link == "exp" else scatter
        if family.luck:
            lead = lead - family.luck / trees * self.unit * np.sqrt(noise)
        return Outlook(lead / self.usual, scatter / self.usual)


def from_decisions(reference: Reference, wanted: int) -> TreeRetraining | None:
    """For a model that gives no sign of its margin: a small forest that learns its decisions."""
    accepted = reference.accepted(wanted, FEW_ROWS)
    if min(accepted.sum(), (~accepted).sum()) < LEAST_ROWS:
        return None
    with warnings.catch_warnings(action="ignore"):
        forest = small_forest(reference, wanted, accepted)
    made = TreeRetraining.of(forest, reference, 1, STAND_IN)
    return replace(made, goal=ClassGoal([False, True], 1, None, 0.0))
