"""Decisions by a model behind an OpenAI-compatible server."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decision, Question
from butfor._models.hosted.client import RejectedError
from butfor._models.hosted.generator import OpenAIGenerator

_ALTERNATIVES = (20, 5, 0)
"""How many log-probabilities to ask for, as servers refuse one number after another."""
_DECORATION = " \t\r\n\"'`*_[(:"
_UNSEEN = 1e-9
"""The probability given to a label that is not among those the server listed."""


class Step(NamedTuple):
    """One written token, and the log-probabilities of what could have stood there."""

    token: str
    alternatives: dict[str, float]


class HostedDecider:
    """Reads the label that the model writes; log-probabilities, if any, say how near it was."""

    def __init__(
        self, generator: OpenAIGenerator, question: Question, budget: Budget, max_new_tokens: int
    ) -> None:
        self.batch_size = generator._concurrency
        self.notes: list[str] = []
        self._generator, self._question, self._budget = generator, question, budget
        self._names = [str(label).strip() for label in question.labels]
        self._is_chat = generator._settings()["chat"]
        self._limit = generator._settings().get("max_tokens") or (
            max_new_tokens if question.after else max(map(len, self._names)) + 8
        )
        self._by_output = question.rule != "labels"
        self._alternatives = _ALTERNATIVES[0]
        self._sampling: dict[str, Any] = {"temperature": 0}

    def begin(self, text: str) -> Decision:
        reply = self._negotiate(text)
        decision = self._read(reply)
        if decision.outcome is None and self._question.rule == "auto":
            self._by_output = False
            decision = self._read(reply)
            self.notes.append(
                "The model's own answer to this input is none of the labels, so the labels were "
                "compared with each other. Ask it to answer with one label alone."
            )
        if not _steps(reply):
            self.notes.append("The server gave no log-probabilities, so every score is 0 or 1.")
        if not self._sampling:
            self.notes.append("The model refuses temperature 0, so its decisions may not repeat.")
        return decision

    def aim(self, target: int) -> None:
        """A server needs no preparation."""

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        with ThreadPoolExecutor(self.batch_size) as pool:
            replies = list(pool.map(self._ask, texts))
        return [self._read(self._counted(reply)) for reply in replies]

    def verify(self, text: str) -> Decision:
        return self._read(self._counted(self._ask(text)))

    def _negotiate(self, text: str) -> dict[str, Any]:
        """The first request learns what the server refuses."""
        while True:
            try:
                return self._counted(self._ask(text))
            except RejectedError as error:
                if self._sampling and "temperature" in error.detail:
                    self._sampling = {}
                elif self._alternatives:
                    self._alternatives = _ALTERNATIVES[_ALTERNATIVES.index(self._alternatives) + 1]
                else:
                    raise

    def _ask(self, text: str) -> dict[str, Any]:
        fields = {**self._sampling, "max_tokens": self._limit}
        if self._alternatives and self._is_chat:
            fields |= {"logprobs": True, "top_logprobs": self._alternatives}
        elif self._alternatives:
            fields["logprobs"] = self._alternatives
        return self._generator._post(self._question.fill(text), **fields)

    def _counted(self, reply: dict[str, Any]) -> dict[str, Any]:
        tokens = (reply.get("usage") or {}).get("total_tokens")
        self._budget.record_call(tokens if isinstance(tokens, int) else 0)
        return reply

    def _read(self, reply: dict[str, Any]) -> Decision:
        choice, after = reply["choices"][0], self._question.after.strip()
        written = str(choice.get("text") or (choice.get("message") or {}).get("content") or "")
        start = written.find(after) + len(after) if after in written else None
        reasoning = written[:start] if after else None
        said = None if start is None else self._label_in(written[start:])
        weights = self._weights(_steps(reply), after)
        if said is None and not any(weights):
            fault = (
                f"The model answered {written[:80]!r}, which "
                + (f"lacks {after!r}." if start is None else "does not begin with a label.")
                + " Ask it to answer with one label alone, or set after."
            )
            return Decision.unusable(len(self._names), fault, reasoning)
        if not any(weights):
            weights = [float(index == said) for index in range(len(weights))]
        soft = Decision.from_probabilities([max(w / sum(weights), _UNSEEN) for w in weights])
        outcome = said if self._by_output else soft.outcome
        return Decision(outcome, [w / sum(weights) for w in weights], soft.margins, reasoning)

    def _label_in(self, answer: str) -> int | None:
        """The longest label that the answer begins with, as a whole word in any case."""
        answer = answer.lstrip(_DECORATION)
        for flags in (re.NOFLAG, re.IGNORECASE):
            for name in sorted(self._names, key=len, reverse=True):
                if re.match(rf"{re.escape(name)}(?!\w)", answer, flags):
                    return self._names.index(name)
        return None

    def _weights(self, steps: list[Step], after: str) -> list[float]:
        """Follow the written tokens, and credit each alternative that only one label could use."""
        weights = [0.0] * len(self._names)
        names, written, chance = [name.casefold() for name in self._names], "", 1.0

        def fitting(text: str) -> list[int] | None:
            """The labels that a text could go on to spell, or None before the answer starts."""
            answer = text.partition(after)[2] if after else text
            if not (answer := answer.lstrip(_DECORATION).casefold()):
                return None
            begun = [i for i, name in enumerate(names) if name.startswith(answer)]
            spelled = self._label_in(answer)
            return begun or ([] if spelled is None else [spelled])

        for step in steps:
            for token, logprob in step.alternatives.items():
                if len(labels := fitting(written + token) or []) == 1:
                    weights[labels[0]] += chance * math.exp(min(logprob, 0))
            written += step.token
            if (open_labels := fitting(written)) is not None:
                if len(open_labels) < 2:
                    break
                chance *= math.exp(min(step.alternatives.get(step.token, 0), 0))
        return weights


def _steps(reply: dict[str, Any]) -> list[Step]:
    """Log-probabilities in the chat layout or the older one; none if they are malformed."""
    given = reply["choices"][0].get("logprobs") or {}
    try:
        if given.get("content"):
            pairs = [
                (at["token"], {t["token"]: t["logprob"] for t in [at, *at.get("top_logprobs", [])]})
                for at in given["content"]
            ]
        else:
            pairs = list(zip(given["tokens"], given["top_logprobs"], strict=True))
        return [
            Step(str(token), {str(t): float(p) for t, p in top.items() if not math.isnan(p)})
            for token, top in pairs
        ]
    except (KeyError, TypeError, ValueError, AttributeError):
        return []
