"""Decisions by a model behind a server."""

from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from typing import Any

from butfor._core.deadlines import in_background
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.deciders.json_answers import label_in_json
from butfor._decision.deciders.task import Task
from butfor._decision.deciders.written import WrittenLabels
from butfor._models.hosted.backend import HostedBackend
from butfor._models.hosted.client import FilteredError, RejectedError
from butfor._models.requests import LIMIT_NAMES, Output, Reply

_USUAL_LIMIT = 256
"""Of `max_new_tokens`. While it stands, an answer may be stopped after the label that begins it."""
_ALTERNATIVES = (20, 5, 0)
"""The log-probabilities to ask for, in turn: OpenAI's limits for chat and for text, then none."""
_UNSEEN = 1e-9
"""The probability given to a label that is not among those the server listed."""
_SPARE_TOKENS, _FEWEST_TOKENS = 8, 16
"""Room for markup beside a label of one token a character, and the least that servers allow."""
_ONE_LABEL = "Ask it to answer with one label alone"
_WHY_MISSING = {
    "filtered": "The server's content filter stopped the answer.",
    "refused": "The model refused to answer.",
}


def output_limit(backend: HostedBackend, max_new_tokens: int) -> int:
    """The generator's own, if it has one."""
    return int(next(filter(None, map(backend.settings.get, LIMIT_NAMES)), max_new_tokens))


class HostedDecider(Decider):
    """Reads the label that the model writes; log-probabilities, if any, say how near it was."""

    def __init__(
        self, backend: HostedBackend, task: Task, budget: Budget, max_new_tokens: int
    ) -> None:
        super().__init__(task, budget)
        self._backend, self.batch_size = backend, backend.concurrency
        self._labels = WrittenLabels(task.names)
        self._limit = self._longest = output_limit(backend, max_new_tokens)
        is_limited = max_new_tokens != _USUAL_LIMIT or backend.settings.keys() & LIMIT_NAMES
        self._may_be_brief = not (is_limited or task.after)
        self._by_output = task.rule != "labels"
        self._alternatives = _ALTERNATIVES[0] if backend.wire.has_logprobs else 0
        self._sampling: dict[str, Any] = {"temperature": 0}

    def begin(self, text: str) -> Decision:
        reply = self._counted(self._negotiate(text))
        decision = self._read(reply)
        is_continued = self._backend.request(self.task.fill(text)).messages is None
        if decision.outcome is None and self.task.rule == "auto" and is_continued:
            self._by_output = False
            decision = self._read(reply)
            self.notes.append(
                "The model's own answer to this input is none of the labels, so the labels were "
                f"compared with each other. {_ONE_LABEL}."
            )
        elif decision.outcome is None and self.task.rule == "auto":
            return self._unusable(reply.outputs[0], decision.reasoning)
        leads = self._labels.first(reply.outputs[0].content or "") is not None
        if leads and self._may_be_brief:
            self._limit = max(max(map(len, self._labels.names)) + _SPARE_TOKENS, _FEWEST_TOKENS)
        if not reply.written:
            self.notes.append("The server gave no log-probabilities, so every score is 0 or 1.")
        if not self._sampling:
            self.notes.append("The model rejects temperature 0, so its decisions may not repeat.")
        return decision

    def sample_as_set(self) -> None:
        self._sampling = {"temperature": self._backend.settings.get("temperature", 0)}

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        asked = [in_background(partial(self._ask_briefly, text)) for text in texts]
        wait(asked)
        return [self._read(self._counted(replies.result())) for replies in asked]

    def verify(self, text: str) -> Decision:
        return self._read(self._counted([self._ask(text, self._longest)]))

    def _negotiate(self, text: str) -> list[Reply]:
        """The first request learns what the server rejects."""
        while True:
            try:
                return [self._ask(text, self._longest)]
            except RejectedError as error:
                if self._sampling == {"temperature": 0} and "temperature" in error.detail:
                    self._sampling = {}
                elif self._alternatives:
                    self._alternatives = _ALTERNATIVES[_ALTERNATIVES.index(self._alternatives) + 1]
                else:
                    raise

    def _ask_briefly(self, text: str) -> list[Reply]:
        """Once a short answer has lacked its label, as after hidden reasoning, none is short."""
        if (limit := self._limit) == self._longest:
            return [self._ask(text, limit)]
        output = (short := self._ask(text, limit)).outputs[0]
        if self._labels.first(output.content or "") is not None or output.missing in _WHY_MISSING:
            return [short]
        self._limit = self._longest
        return [short, self._ask(text, self._longest)]

    def _ask(self, text: str, limit: int) -> Reply:
        request = self._backend.request(self.task.fill(text))
        asked = {"max_tokens": limit, "top_logprobs": self._alternatives, **self._sampling}
        try:
            return self._backend.send(replace(request, **asked))
        except FilteredError:
            return Reply({0: Output(missing="filtered")})

    def _counted(self, replies: list[Reply]) -> Reply:
        for reply in replies:
            self.budget.record_call(reply.tokens)
        return replies[-1]

    def _read(self, reply: Reply) -> Decision:
        output = reply.outputs[0]
        written = "" if output.missing else output.content
        if (start := self._label_start(written)) is None:
            return self._unusable(output, written if self.task.after else None)
        reasoning = written[:start] if start else None
        said = self._labels.first(written[start:])
        weights = self._labels.weights(reply.written, written, start)
        if said is None and not any(weights):
            return self._unusable(output, reasoning)
        if not any(weights):
            weights = [float(index == said) for index in range(len(weights))]
        soft = Decision.from_probabilities([max(w / sum(weights), _UNSEEN) for w in weights])
        outcome = said if self._by_output else soft.outcome
        return Decision(outcome, [w / sum(weights) for w in weights], soft.margins, reasoning)

    def _label_start(self, written: str) -> int | None:
        if not written:
            return None
        if after := self.task.after.strip():
            return written.find(after) + len(after) if after in written else None
        if field := label_in_json(written, self._labels.names):
            return field.start
        begins_with_one = self._labels.first(written) is not None
        return 0 if begins_with_one else self._labels.stated_at(written) or 0

    def _unusable(self, output: Output, reasoning: str | None) -> Decision:
        written, after = output.content or "", self.task.after.strip()
        fault = "does not begin with a label" if after in written else f"lacks {after!r}"
        why = f"The model answered {written[:80]!r}, which {fault}. {_ONE_LABEL}, or set after."
        if output.is_cut:
            why += f" It was cut off at {self._longest:,} tokens; max_new_tokens sets that."
        why = _WHY_MISSING.get(output.missing or "", why)
        return Decision.unusable(len(self.task.names), why, reasoning)
