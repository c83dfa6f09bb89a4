"""What a result is about, in a line: its model, data, target or trait, and date."""

import json
import math
from typing import Any

from butfor._core.results import Result
from butfor._report import wording
from butfor._report.figures import figure, is_number
from butfor._report.terms import Terms

Fact = tuple[str, str]

_MOST_OF_A_NAME = 120


def about(result: Result) -> list[Fact]:
    settings, made = result.settings, result.provenance or {}
    model = settings.get("generator", settings.get("model"))
    facts = {
        "Model": made.get("model") or _model(model),
        "Version": settings.get("key"),
        "Data": made.get("data"),
        "Trait": _trait(settings) if result.kind == "prompt" else None,
        "Target": None if result.kind == "prompt" else _target(result),
        "Date": made.get("date"),
    }
    return [(name, _short(value)) for name, value in facts.items() if value]


def _short(value: Any) -> str:
    return wording.shortened(str(value), _MOST_OF_A_NAME)


def _model(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return settings.get("model") or settings.get("function")


def _target(result: Result) -> str | None:
    if result.target is None:
        return None
    if wording.is_regression(result):
        return wording.between(*result.target)
    return Terms.of(result).outcome(result.target)


def _trait(settings: dict[str, Any]) -> str | None:
    if not isinstance(scorer := settings.get("scorer"), dict):
        return None
    if "pattern" in scorer:
        words = f"matches {scorer['pattern']}"
    elif "rubric" in scorer:
        words = f"{wording.quoted(scorer['rubric'], 60)}, judged by {_model(scorer.get('judge'))}"
    elif "classifier" in scorer:
        words = f'"{scorer.get("label")}", by {scorer["classifier"]}'
    elif "vader" in scorer:
        words = f"{scorer['vader']} sentiment, by VADER"
    else:
        words = scorer.get("function") or json.dumps(scorer, default=str)
    threshold = settings.get("threshold", math.nan)
    return f"{words} (threshold {figure(threshold)})" if is_number(threshold) else words
