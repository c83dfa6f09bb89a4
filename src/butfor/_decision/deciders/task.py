"""What the model is asked: the labels, the prompt around the input, and how its answer is read."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from butfor._core.errors import InputError, check_choice, suggest
from butfor._core.validation import validate
from butfor._decision.pairs import JOINT

INPUT = "{input}"


class Task:
    def __init__(self, labels: Any, prompt: Any, after: Any, rule: str) -> None:
        self.labels = _checked_labels(labels)
        self.names = [str(label) for label in self.labels]
        self.prompt = _checked_prompt(prompt)
        self.after: str = validate("after", after, str)
        check_choice("rule", rule, ("auto", "labels", "output"))
        self.rule = rule

    def fill(self, text: str) -> Any:
        """The prompt with the input in its place. Other braces are left alone.

        A pair of texts becomes a tuple, with the prompt around the first.
        """
        if JOINT in text:
            first, second = text.split(JOINT)
            return self.fill(first), second
        if isinstance(self.prompt, str):
            return self.prompt.replace(INPUT, text)
        return [{**turn, "content": turn["content"].replace(INPUT, text)} for turn in self.prompt]

    def find(self, target: Any) -> int | None:
        """The target's place among the labels, or None for "opposite"."""
        if str(target) in self.names:
            return self.names.index(str(target))
        if str(target) == "opposite":
            return None
        alike = [i for i, name in enumerate(self.names) if name.lower() == str(target).lower()]
        if len(alike) == 1:
            return alike[0]
        raise InputError(
            f"Target {target!r} is not among the labels. {suggest(target, self.names)}"
        )


def listed_labels(labels: Any) -> list[Any]:
    if labels is None:
        raise InputError(
            "This model names no labels of its own. Give them, such as labels=['yes', 'no']."
        )
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"labels must be a list such as ['yes', 'no'], not {labels!r}.")
    return sorted(labels, key=str) if isinstance(labels, set | frozenset) else list(labels)


def _checked_labels(labels: Any) -> list[Any]:
    listed = listed_labels(labels)
    names = [str(label).strip() for label in listed]
    if len(names) < 2 or len(set(names)) < len(names) or not all(names):
        raise InputError(f"labels must be two or more different, non-empty names, not {listed!r}.")
    return listed


def _checked_prompt(prompt: Any) -> Any:
    if isinstance(prompt, str):
        texts = [prompt]
    elif isinstance(prompt, list | tuple) and all(map(_is_message, prompt)):
        prompt = [copy.deepcopy(dict(turn)) for turn in prompt]
        texts = [turn["content"] for turn in prompt]
    else:
        raise InputError("prompt must be text, or a list of messages with a role and text content.")
    if (count := sum(text.count(INPUT) for text in texts)) != 1:
        raise InputError(f"prompt must hold {INPUT} exactly once, not {count} times.")
    return prompt


def _is_message(turn: Any) -> bool:
    return isinstance(turn, Mapping) and "role" in turn and isinstance(turn.get("content"), str)
