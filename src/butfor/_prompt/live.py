"""A prompt's explainer at work on one prompt at a time: parts to switch off, and fresh samples."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from butfor._core.awaiting import concurrent_up_to
from butfor._core.costs import Cost
from butfor._core.errors import InputError
from butfor._core.live import Inputs, Passage, Span, Trial, places_in
from butfor._core.results import Evidence, Result, TextChange
from butfor._core.seeds import derive_seed
from butfor._models.generator import FunctionBackend
from butfor._models.local.generator import LocalBackend
from butfor._prompt.explainer import PromptExplainer, _Case, _RunOptions
from butfor._prompt.results import shown_output
from butfor._prompt.sampling.cures import cuts_may_hide, without_false_cures
from butfor._prompt.sampling.sampler import Sample, open_sampler, scores_of
from butfor._prompt.statistics.scale import Scale
from butfor._prompt.text.masking import Masker
from butfor._prompt.text.parts import PartRules, Parts, parts_within
from butfor._prompt.text.prompt import Part, Prompt
from butfor._prompt.text.units import UNITS

_OWN_UNIT = "span"
"""Stands for a pattern or a function of the user's."""
_ESTIMATED = ("max_samples", "count", "method", "confidence", "num_samples", "baseline")
_LIKELY_OUTPUT_TOKENS = 100


class LivePrompt:
    """A `LiveText`. Without a cache of its own, a search keeps its samples in `spare_cache`."""

    kind: Literal["prompt", "decision"] = "prompt"
    labels: Sequence[str] = ()

    def __init__(
        self, explainer: PromptExplainer, options: Mapping[str, Any], spare_cache: Path | None
    ) -> None:
        self._explainer, self._generator = explainer, explainer._generator
        self._options = explainer._checked(_RunOptions(**options))
        self._given = dict(options)
        self._scale = Scale(explainer._criterion, self._options.num_samples)
        is_function = isinstance(self._generator, FunctionBackend)
        self._cache = explainer._cache or (None if is_function else spare_cache)
        self.settings = explainer._settings(self._options, None)
        self.places = frozenset(places_in(self.settings))
        self.most_samples = self._options.max_samples
        own = explainer._rules
        levels = {_OWN_UNIT if not isinstance(u, str) else u: u for u in own.levels}
        units = levels | {name: name for name in UNITS}
        self._rules = {name: PartRules(u, own.locks, own.roles) for name, u in units.items()}
        self.units: Sequence[str] = list(self._rules)
        explainer._criterion.scorer.check()
        if isinstance(self._generator, LocalBackend):
            self._generator.most_tokens("Hi")  # It loads the model, or says why it cannot.

    def _prompt(self, given: Any) -> Prompt:
        return Prompt(given, self._explainer._rules.cuts_across_values)

    def check(self, given: Any) -> None:
        self._prompt(given)

    def _parts(self, prompt: Prompt, unit: str) -> tuple[list[Part], list[Part]]:
        """Those to switch off, and the locks. With too many parts or none, text is still edited."""
        with suppress(InputError):
            parts = Parts(prompt, self._rules[unit])
            return sorted([*parts.top, *parts.tools]), parts.locked
        return [], []

    def passages(self, given: Any, unit: str, causes: Iterable[TextChange] = ()) -> list[Passage]:
        prompt = self._prompt(given)
        parts = _by_segment(self._parts(prompt, unit)[0])
        blamed = _by_segment(part for change in causes for part in _changed(prompt, change))
        return [
            Passage(one.place or "", one.text, parts[at], blamed[at], not one.is_removable)
            for at, one in enumerate(prompt.segments)
        ]

    def masked(self, given: Any, unit: str, parts: Collection[int]) -> Any:
        prompt = self._prompt(given)
        known, locked = self._parts(prompt, unit)
        masker = Masker(prompt, self._explainer._mask, locked)
        return masker.render(frozenset(known[number] for number in parts))

    def rewritten(self, given: Any, texts: Mapping[int, str]) -> Any:
        prompt = self._prompt(given)
        segments = prompt.segments
        return prompt.edited((Part(at, 0, len(segments[at].text)), t) for at, t in texts.items())

    def trials_cost(self, inputs: Inputs, samples: int) -> Cost:
        prompts, generator = _to_sample(inputs), self._generator
        total = samples * len(prompts)
        if isinstance(generator, LocalBackend):  # Its tokenizer may be at work in another thread.
            return Cost(total, 0, 0)
        read, written = (sum(n) for n in zip(*map(generator.most_tokens, prompts), strict=True))
        calls = -(-samples // generator.samples_a_call)
        usual = min(written, _LIKELY_OUTPUT_TOKENS * len(prompts))
        likely = Cost(
            total, calls * sum(map(generator.likely_input_tokens, prompts)), samples * usual
        )
        return Cost(total, samples * read, samples * written, likely)

    def trials(self, inputs: Inputs, samples: int, seed: int) -> list[Trial]:
        """They take no cached sample, and share none with a search, whose own must be fresh."""
        prompts, criterion = _to_sample(inputs), self._scale.criterion
        own_seed, budget = int(derive_seed(seed, "trial")), samples * len(prompts)
        with (
            open_sampler(self._generator, criterion, own_seed, budget, None) as sampler,
            concurrent_up_to(self._explainer._concurrency),
        ):
            drawn = sampler.draw([(prompt, samples) for prompt in prompts])
        if inputs.after is not None:
            original = inputs.known.drawn if inputs.known else drawn[0]
            hide = cuts_may_hide(original, drawn[-1], criterion)
            drawn[-1] = without_false_cures(drawn[-1], criterion, hide)
        return [*filter(None, [inputs.known]), *map(self._trial, prompts, drawn)]

    def _trial(self, prompt: Any, samples: list[Sample]) -> Trial:
        scores, notes = scores_of(samples), self._generator.notes(prompt)
        if cut := sum(sample.output.is_cut for sample in samples):
            notes.append(f"The token limit cut off {cut:,} of {len(samples):,} outputs.")
        outputs = [shown_output(s.output) for s in sorted(samples, key=lambda s: s.score is None)]
        if self._generator.may_repeat_itself(prompt) and len(set(outputs)) == 1 < len(outputs):
            notes.append("All outputs were identical. If the server is greedy, they count as one.")
        low, high = self._scale.interval(samples, 1 - self._options.confidence) or (None, None)
        evidence = Evidence(
            estimate=self._scale.estimate(samples),
            samples=len(scores),
            low=low,
            high=high,
            scores=tuple(scores),
            outputs=tuple(outputs),
            unscored=len(samples) - len(scores),
        )
        return Trial(evidence, notes=tuple(notes), drawn=samples)

    def check_search(self, given: Any, options: Mapping[str, Any]) -> None:
        self._explainer._prepare(given, options.get("baseline"))

    def search_cost(self, given: Any, options: Mapping[str, Any]) -> Cost:
        chosen = {k: v for k, v in {**self._given, **options}.items() if k in _ESTIMATED}
        if isinstance(self._generator, LocalBackend):
            return Cost(chosen.get("max_samples", self.most_samples), 0, 0)
        return self._explainer.most_cost(given, **chosen)

    def search(self, given: Any, options: Mapping[str, Any]) -> Result:
        explainer, chosen = self._explainer, {**self._given, **options}
        baseline = chosen.pop("baseline", None)
        checked = explainer._checked(_RunOptions(**chosen), has_baseline=baseline is not None)
        settings = explainer._settings(checked, None if baseline is None else [baseline])
        return explainer._explain(_Case(given, baseline), checked, settings, self._cache)


def _to_sample(inputs: Inputs) -> list[Any]:
    prompts = [] if inputs.known else [inputs.before]
    return prompts if inputs.after is None else [*prompts, inputs.after]


def _by_segment(parts: Iterable[Part]) -> dict[int, list[Span]]:
    spans = defaultdict(list)
    for part in sorted(parts):
        spans[part.segment].append((part.start, part.end))
    return spans


def _changed(prompt: Prompt, change: TextChange) -> Iterator[Part]:
    """Where a result's change lies among the segments."""
    path = tuple(change.path or ())
    for at, segment in enumerate(prompt.segments):
        field, offset = segment.field, segment.field.offset or 0
        if change.whole:
            if change.before and field.path[: len(path)] == path:
                yield Part(at, 0, len(segment.text))
        elif field.path == path or (field.place is None and change.path is None):
            yield from parts_within(at, segment, [(change.start - offset, change.end - offset)])
        elif segment.place == change.place and path[: len(field.path)] == field.path:
            # A difference from a baseline counts within the value of a JSON text.
            yield Part(at, change.start, min(change.end, len(segment.text)))
