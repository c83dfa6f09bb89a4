"""Each preference as a loss to minimise among valid answers, and the budget spent on it.

    loss = nearness * distance + per_change * changes + caution * shortfall^2 + anchor's distance
           + centre_pull * centre's distance + a steep price for any survival that is lacking

The distance from the row is its effort, and the others are Gower's. The shortfall is how far the
model's margin, and the surrogates', stay below their aims.
"""

from dataclasses import dataclass
from typing import Literal

from butfor._tabular.effort import EffortKind


@dataclass(frozen=True)
class SearchBudget:
    steps: int
    """Values tried for a number, in each direction."""
    beam: int
    """Unfinished candidates that a row grows at once."""
    depth: int
    """Rounds of growth."""
    spare: int
    """Candidates refined beyond the number of answers wanted."""
    prototypes: int = 0
    """Real rows that serve as starting points, each also stitched by T-COL."""
    swaps: int = 0
    """Rounds in which the best answers give up part of a change and grow again."""
    random_starts: int = 0
    opening: int = 0
    """How much wider the beam starts."""
    most_values: int = 600
    """How many of the first round's values later rounds try again, on a wide table."""


@dataclass(frozen=True)
class Preference:
    budget: SearchBudget
    """On the general path, where every value tried is a row for the model."""
    tree_budget: SearchBudget
    nearness: float = 1.0
    per_change: float = 0.0
    """In whole features: 0.05 is like moving one by 5% of its range."""
    caution: float = 0.0
    aim: float = 0.0
    """The margin past which more is not worth any change; 0.6 is a chance of 80%."""
    must_help_model: bool = False
    """Whether a change that only the surrogates like is dropped."""
    asks_other_models: bool = False
    survival: float | None = None
    """The wanted chance that an answer outlasts a retraining."""
    effort: EffortKind = "range"
    is_unnested: bool = False
    """Whether no answer may change all the features that another does, and more."""
    anchor: Literal["none", "case", "centre"] = "none"
    centre_pull: float = 0.0
    """Below 1, it favours the more central anchors without drawing an answer away from its own."""
    fineness: float = 1 / 20
    """A number is rounded to a unit of at most this share of its change."""
    fewest_first: bool = False

    @property
    def keeps_margin(self) -> bool:
        return bool(self.caution or self.survival)

    @property
    def is_minimal(self) -> bool:
        """Whether it asks for the cheapest valid change, and nothing else."""
        return not self.keeps_margin and self.anchor == "none"


WIDER = (
    SearchBudget(steps=3, beam=5, depth=3, spare=2),
    SearchBudget(steps=8, beam=12, depth=8, spare=15, prototypes=16, random_starts=120),
)
"""Further passes, each for the rows that are still short of answers."""

REGROWTH = SearchBudget(steps=0, beam=3, depth=3, spare=0)
"""After a swap, on the grid that is already there: a loosened answer lacks little."""

# The budgets and weights below were chosen on the table benchmark's tuning splits.
_QUICK = SearchBudget(steps=3, beam=2, depth=4, spare=1, opening=3, most_values=100)
_QUICK_TREES = SearchBudget(steps=8, beam=2, depth=5, spare=2, opening=3)
_CAREFUL = SearchBudget(steps=5, beam=4, depth=10, spare=3, prototypes=4)
_THOROUGH = SearchBudget(steps=10, beam=5, depth=6, spare=6, prototypes=6, swaps=2)
_THOROUGH_TREES = SearchBudget(steps=24, beam=8, depth=7, spare=8, prototypes=8, swaps=3)

UNANCHORED = Preference(
    _QUICK, _QUICK_TREES, per_change=0.01, caution=0.18, aim=0.9, must_help_model=True
)
"""For rows that no anchor leads to an answer: well inside the target, where real cases are."""

BARE = Preference(_QUICK, _QUICK_TREES, per_change=1e-5)
"""The least that will do, in numbers as round as those of the answer that it stands beside."""

PREFERENCES = {
    "balanced": Preference(
        _QUICK,
        _QUICK_TREES,
        per_change=0.015,
        must_help_model=True,
        survival=0.9,
        effort="percentile",
        is_unnested=True,
    ),
    "few_changes": Preference(_THOROUGH, _THOROUGH_TREES, fewest_first=True),
    "easiest": Preference(_THOROUGH, _THOROUGH_TREES, per_change=1e-5, fineness=1 / 60),
    "safest": Preference(
        _CAREFUL, _CAREFUL, per_change=0.02, caution=2.5, aim=1.0, asks_other_models=True
    ),
    "similar_cases": Preference(_QUICK, _QUICK, nearness=0.15, per_change=0.015, anchor="case"),
    "typical": Preference(
        _QUICK, _QUICK, nearness=0.02, per_change=0.015, anchor="centre", centre_pull=0.3
    ),
}
