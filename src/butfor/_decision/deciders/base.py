"""What is asked of the model, and the form that every kind of model's answer takes."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from butfor._core.errors import InputError, check_choice, suggest

INPUT = "{input}"
OPPOSITE = "opposite"
RULES = ("auto", "labels", "output")
Messages = list[dict[str, Any]]


class Question:
    """The labels, the fixed prompt around the input, and how a decision is read."""

    def __init__(self, labels: Any, prompt: Any, after: Any, rule: str) -> None:
        self.labels = _checked_labels(labels)
        self.prompt: str | Messages = _checked_prompt(prompt)
        if not isinstance(after, str):
            raise InputError(f"after must be the text that precedes the decision, not {after!r}.")
        self.after = after
        check_choice("rule", rule, RULES)
        self.rule = rule

    def fill(self, text: str) -> str | Messages:
        """The prompt with the input in its place. Other braces are left alone."""
        if isinstance(self.prompt, str):
            return self.prompt.replace(INPUT, text)
        return [{**turn, "content": turn["content"].replace(INPUT, text)} for turn in self.prompt]

    def find(self, target: Any) -> int | None:
        """The target's place among the labels, or None for "opposite"."""
        names = [str(label) for label in self.labels]
        if str(target) in names:
            return names.index(str(target))
        if isinstance(target, str) and target == OPPOSITE:
            return None
        raise InputError(f"Target {target!r} is not among the labels. {suggest(target, names)}")


@dataclass(frozen=True)
class Decision:
    """What the model made of one text."""

    outcome: int | None
    """The label that it chose, by position; None if it chose none."""
    probabilities: Sequence[float]
    margins: Sequence[float]
    """How near each label is to winning, in log-odds. This guides searches and decides nothing."""
    reasoning: str | None = None
    fault: str | None = None
    """Why the answer is unusable: an error for the original, and a miss for a candidate."""
    trace: Any = field(default=None, compare=False, repr=False)
    """What the decider that made this needs to look at it again."""

    def runner_up(self) -> int:
        order = sorted(range(len(self.margins)), key=lambda label: -self.probabilities[label])
        return order[1] if self.outcome is None else next(i for i in order if i != self.outcome)

    @classmethod
    def unusable(cls, labels: int, fault: str, reasoning: str | None = None) -> "Decision":
        return cls(None, [0.0] * labels, [-math.inf] * labels, reasoning, fault)

    @classmethod
    def from_probabilities(cls, probabilities: Sequence[float]) -> "Decision":
        """The likeliest label wins. A tie decides nothing."""
        margins = margins_of([math.log(max(p, 1e-300)) for p in probabilities])
        best = max(probabilities)
        outcome = probabilities.index(best) if probabilities.count(best) == 1 else None
        return cls(outcome, probabilities, margins)


def margins_of(log_probabilities: Sequence[float]) -> list[float]:
    """Each label's lead over the best of the others."""
    first, second = sorted(log_probabilities, reverse=True)[:2]
    return [value - (second if value == first else first) for value in log_probabilities]


class Decider(Protocol):
    """One model, for the length of one explanation."""

    batch_size: int
    notes: list[str]

    def begin(self, text: str) -> Decision:
        """The decision on the original input."""

    def aim(self, target: int) -> None:
        """Prepare for a search towards one label."""

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        """Decisions by the quickest route."""

    def verify(self, text: str) -> Decision:
        """The decision on the whole text, read afresh and alone."""


def _checked_labels(labels: Any) -> list[Any]:
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list such as ['yes', 'no'], not {labels!r}.")
    listed = sorted(labels, key=str) if isinstance(labels, set | frozenset) else list(labels)
    names = [str(label).strip() for label in listed]
    if len(names) < 2 or len(set(names)) < len(names) or not all(names):
        raise InputError(f"labels must be two or more different, non-empty names, not {listed!r}.")
    return listed


def _checked_prompt(prompt: Any) -> str | Messages:
    if isinstance(prompt, str):
        texts = [prompt]
    elif isinstance(prompt, list | tuple) and all(map(_is_message, prompt)):
        prompt = [copy.deepcopy(dict(turn)) for turn in prompt]
        texts = [turn["content"] for turn in prompt]
    else:
        raise InputError("prompt must be text, or a list of messages with a role and text content.")
    if (count := sum(text.count(INPUT) for text in texts)) != 1:
        raise InputError(f"prompt must hold {INPUT} exactly once, not {count} times.")
    checked: str | Messages = prompt
    return checked


def _is_message(turn: Any) -> bool:
    return isinstance(turn, Mapping) and "role" in turn and isinstance(turn.get("content"), str)
