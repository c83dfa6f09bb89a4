"""Where a result's scores lie beside its goal, and which way is worse."""

import math
from dataclasses import dataclass
from typing import Any

from butfor._core.results import Result
from butfor._report import wording
from butfor._report.figures import figure, is_number


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ends: tuple[str, str]
    goal: tuple[float, float] | None
    caption: str

    def at(self, score: float) -> float:
        return round(min(1, max(0, (score - self.low) / (self.high - self.low or 1))), 4)

    def shown(self) -> dict[str, Any]:
        goal = self.goal and [self.at(end) for end in self.goal]
        return {"caption": self.caption, "low": self.ends[0], "high": self.ends[1], "goal": goal}


def scale_of(result: Result) -> Scale | None:
    if result.score is None or not math.isfinite(result.score):
        return None
    answers = (*result.counterfactuals, *filter(None, [result.closest_miss]))
    scores = [result.score, *filter(math.isfinite, (answer.score for answer in answers))]
    if result.kind == "prompt":
        return _trait(result, scores)
    if wording.is_regression(result):
        return _prediction(result.target, scores)
    lower = "worse" if result.kind == "tabular" else "further from the target"
    caption = f"The {wording.measure(result)}. Lower is {lower}"
    if (least := wording.cutoff(result)) is None:
        return Scale(0, 1, ("0%", "100%"), None, f"{caption}.")
    return Scale(0, 1, ("0%", "100%"), (least, 1), f"{caption}; the shaded part is enough.")


def _trait(result: Result, scores: list[float]) -> Scale:
    marks = [*scores, *filter(math.isfinite, result.settings.get("bounds") or (0, 1))]
    low, high, target = min(marks), max(marks), result.target
    raises = result.settings.get("goal") == "raise"
    goal = None if not is_number(target) else (target, high) if raises else (low, target)
    caption = f"The trait's score. {'Lower' if raises else 'Higher'} is worse"
    caption += "; the shaded part meets the goal." if goal else "."
    return Scale(low, high, (figure(low), figure(high)), goal, caption)


def _prediction(target: list[float], scores: list[float]) -> Scale:
    marks = [*scores, *filter(math.isfinite, target)]
    margin = (max(marks) - min(marks) or abs(marks[0]) or 1) / 5
    low, high = min(marks) - margin, max(marks) + margin
    caption = "The prediction. The shaded part is the target, and further from it is worse."
    return Scale(low, high, (figure(low), figure(high)), (target[0], target[1]), caption)
