"""A decision's explainer at work on one input at a time: words to take out, and what it decides."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from inspect import signature
from typing import Any, Literal

from butfor._core.costs import Cost
from butfor._core.live import Inputs, Passage, Place, Span, Trial, places_in
from butfor._core.progress import task
from butfor._core.results import Result, TextChange
from butfor._core.words import sentence_spans, word_spans
from butfor._decision import pairs
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decision
from butfor._decision.deciders.models import HostedModel
from butfor._decision.explainer import DecisionExplainer

_UNITS = {"word": word_spans, "sentence": sentence_spans}


class LiveDecision:
    """A `LiveText`. A part that is switched off is deleted."""

    kind: Literal["prompt", "decision"] = "decision"
    units: Sequence[str] = tuple(_UNITS)

    def __init__(self, explainer: DecisionExplainer, options: Mapping[str, Any]) -> None:
        self._explainer, self._model, self._given = explainer, explainer._model, dict(options)
        asked = signature(explainer.explain).bind("", **options)
        asked.apply_defaults()
        arguments = self._arguments = explainer._checked(*list(asked.arguments.values())[1:])
        self.settings = explainer._settings(arguments)
        self.labels: Sequence[str] = self._model.task.names
        own: Place = "function" if self._model.is_opaque else "local"
        own = "server" if isinstance(self._model, HostedModel) else own
        rewriter = arguments.rewriting and arguments.rewriting.rewriter.settings
        self.places = frozenset([own, *places_in(rewriter)])
        self.most_samples = arguments.max_samples or explainer._usual_samples
        with self._model.open(Budget(0)):
            pass  # It loads a local model, or says why it cannot.

    def check(self, given: Any) -> None:
        self._explainer._joined(given)

    def passages(self, given: Any, unit: str, causes: Iterable[TextChange] = ()) -> list[Passage]:
        sides, causes = pairs.sides_of(given), list(causes)
        labels = ["the first text", "the second text"] if len(sides) > 1 else [""]
        return [
            Passage(
                label,
                text,
                _parts(text, unit),
                sorted((c.start, c.end) for c in causes if (c.message or 0) == at),
            )
            for at, (label, text) in enumerate(zip(labels, sides, strict=True))
        ]

    def masked(self, given: Any, unit: str, parts: Collection[int]) -> Any:
        texts, first, chosen = {}, 0, set(parts)
        for at, text in enumerate(pairs.sides_of(given)):
            spans = _parts(text, unit)
            texts[at] = _without(text, [s for n, s in enumerate(spans, first) if n in chosen])
            first += len(spans)
        return self.rewritten(given, texts)

    def rewritten(self, given: Any, texts: Mapping[int, str]) -> Any:
        sides = [texts.get(at, text) for at, text in enumerate(pairs.sides_of(given))]
        return sides if len(sides) > 1 else sides[0]

    def _texts(self, inputs: Inputs) -> list[str]:
        return [self._explainer._joined(one) for one in inputs[:2] if one is not None]

    def trials_cost(self, inputs: Inputs, samples: int) -> Cost:
        tokens = [self._model.tokens(text) for text in self._texts(inputs)]
        most, likely = (
            [sum(numbers) for numbers in zip(*kind, strict=True)]
            for kind in zip(*tokens, strict=True)
        )
        count = len(tokens)
        return Cost(count, most[0], most[1], Cost(count, likely[0], likely[1]))

    def trials(self, inputs: Inputs, samples: int, seed: int) -> list[Trial]:
        """As in a search, the first text settles how the model's answer is read."""
        first, *rest = texts = self._texts(inputs)
        with task("Deciding", len(texts)) as advance, self._model.open(Budget(0)) as decider:
            trials = [self._trial(decider.begin(first), decider.notes)]
            for text in rest:
                advance(1)
                notes = ["The model reads only a part of this text."] * decider.is_cut(text)
                trials.append(self._trial(decider.verify(text), notes))
            advance(1)
        return trials

    def _trial(self, decision: Decision, notes: Sequence[str]) -> Trial:
        if decision.error:
            return Trial(reasoning=decision.reasoning, notes=(decision.error,))
        return Trial(
            outcome=None if decision.outcome is None else self.labels[decision.outcome],
            probabilities=dict(zip(self.labels, map(float, decision.probabilities), strict=True)),
            reasoning=decision.reasoning,
            notes=tuple(notes),
        )

    def check_search(self, given: Any, options: Mapping[str, Any]) -> None:
        self._explainer._form(self._arguments, given)

    def search_cost(self, given: Any, options: Mapping[str, Any]) -> Cost:
        chosen = {**self._given, **options}
        asked = {k: chosen[k] for k in ("max_samples", "count", "editable") if k in chosen}
        cost = self._explainer.most_cost(given, **asked)
        # The estimate is of the search for the smallest edit.
        likely = None if self._arguments.rewriting else cost.likely
        return Cost(cost.samples, cost.input_tokens, cost.output_tokens, likely)

    def search(self, given: Any, options: Mapping[str, Any]) -> Result:
        return self._explainer.explain(given, **{**self._given, **options})


def _parts(text: str, unit: str) -> list[Span]:
    spans = []
    for start, end in _UNITS[unit](text):
        if own := text[start:end].strip():
            first = text.index(own, start)
            spans.append((first, first + len(own)))
    return spans


def _without(text: str, spans: Sequence[Span]) -> str:
    """Each span takes the space on one side along, so that no hole is left."""
    kept, position = "", 0
    for start, end in spans:
        kept += text[position:start]
        position = end
        if kept.endswith(" ") and not text[end : end + 1].isalnum():
            kept = kept[:-1]
        elif (not kept or kept[-1].isspace()) and text[end : end + 1] == " ":
            position += 1
    return kept + text[position:]
