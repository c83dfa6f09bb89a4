"""Decisions by a model behind an OpenAI-compatible server."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from typing import Any

from butfor._core.deadlines import in_background
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.deciders.json_answers import label_in_json, opens_json
from butfor._decision.deciders.task import Task
from butfor._models.hosted.client import RejectedError
from butfor._models.hosted.generator import OpenAIGenerator, hosted_backend
from butfor._models.requests import Reply, WrittenToken

_ALTERNATIVES = (20, 5, 0)
"""The log-probabilities to ask for, in turn: OpenAI's limits for chat and for text, then none."""
_DECORATION = " \t\r\n\"'`*_[(:"
"""The white space, quotes and markup that may stand before a label."""
_UNSEEN = 1e-9
"""The probability given to a label that is not among those the server listed."""
_SPARE_TOKENS = 8
"""Room for that decoration, beside a label of at most one token a character."""


class HostedDecider(Decider):
    """Reads the label that the model writes; log-probabilities, if any, say how near it was."""

    def __init__(
        self, generator: OpenAIGenerator, task: Task, budget: Budget, max_new_tokens: int
    ) -> None:
        super().__init__(task, budget)
        self._backend = hosted_backend(generator)
        self.batch_size = self._backend.concurrency
        self._names = [name.strip() for name in task.names]
        self._limit = self._backend.settings.get("max_tokens") or (
            max_new_tokens if task.after else max(map(len, self._names)) + _SPARE_TOKENS
        )
        self._longest = self._backend.settings.get("max_tokens") or max_new_tokens
        self._by_output = task.rule != "labels"
        self._alternatives = _ALTERNATIVES[0]
        self._sampling: dict[str, Any] = {"temperature": 0}

    def begin(self, text: str) -> Decision:
        reply = self._negotiate(text)
        if opens_json(reply.outputs[0].content or "") and self._limit < self._longest:
            self._limit = self._longest  # Other fields may come before the label.
            reply = self._counted(self._ask(text))
        decision = self._read(reply)
        if decision.outcome is None and self.task.rule == "auto":
            self._by_output = False
            decision = self._read(reply)
            self.notes.append(
                "The model's own answer to this input is none of the labels, so the labels were "
                "compared with each other. Ask it to answer with one label alone."
            )
        if not reply.written:
            self.notes.append("The server gave no log-probabilities, so every score is 0 or 1.")
        if not self._sampling:
            self.notes.append("The model rejects temperature 0, so its decisions may not repeat.")
        return decision

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        asked = [in_background(partial(self._ask, text)) for text in texts]
        wait(asked)
        return [self._read(self._counted(reply.result())) for reply in asked]

    def verify(self, text: str) -> Decision:
        return self._read(self._counted(self._ask(text)))

    def _negotiate(self, text: str) -> Reply:
        """The first request learns what the server rejects."""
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

    def _ask(self, text: str) -> Reply:
        request = self._backend.request(self.task.fill(text))
        asked = {"max_tokens": self._limit, "top_logprobs": self._alternatives, **self._sampling}
        return self._backend.send(replace(request, **asked))

    def _counted(self, reply: Reply) -> Reply:
        self.budget.record_call(reply.tokens)
        return reply

    def _read(self, reply: Reply) -> Decision:
        written, after = reply.outputs[0].content or "", self.task.after.strip()
        start = written.find(after) + len(after) if after in written else None
        if not after and (field := label_in_json(written, self._names)):
            start, after = field.start, written[: field.start].strip()
        reasoning = written[:start] if after else None
        said = None if start is None else self._label_in(written[start:])
        weights = self._weights(reply.written, after)
        if said is None and not any(weights):
            why = (
                f"The model answered {written[:80]!r}, which "
                + (f"lacks {after!r}." if start is None else "does not begin with a label.")
                + " Ask it to answer with one label alone, or set after."
            )
            return Decision.unusable(len(self._names), why, reasoning)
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

    def _weights(self, steps: Sequence[WrittenToken], after: str) -> list[float]:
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
            for token, logprob in step.logprobs.items():
                if len(labels := fitting(written + token) or []) == 1:
                    weights[labels[0]] += chance * math.exp(min(logprob, 0))
            written += step.text
            if (open_labels := fitting(written)) is not None:
                if len(open_labels) < 2:
                    break
                chance *= math.exp(min(step.logprobs.get(step.text, 0), 0))
        return weights
