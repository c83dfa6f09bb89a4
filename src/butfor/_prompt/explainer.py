"""The public face of prompt explanations."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from butfor._batch import Job, run_many
from butfor._core.errors import InputError, check_choice
from butfor._core.explanations import Explanations
from butfor._core.paths import StrPath
from butfor._core.plain import plain
from butfor._core.results import Result
from butfor._core.validation import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    validate,
)
from butfor._models.generator import FunctionGenerator, as_generator
from butfor._prompt.results import Answer
from butfor._prompt.sampling.sampler import cache_path, hash_of, hashes, open_sampler
from butfor._prompt.sampling.variants import Variants
from butfor._prompt.search.pce1 import pce1
from butfor._prompt.search.sequential import sequential
from butfor._prompt.statistics.scale import Scale
from butfor._prompt.text.masking import NOTHING, Masker, Replacement
from butfor._prompt.text.parts import Division, Parts
from butfor._prompt.text.prompt import Prompt, as_plain
from butfor._prompt.trait import Trait, check_confidence, check_trait

_REPEATS = (
    "All samples of one prompt were identical, though the temperature is not 0. If the server "
    "decodes greedily or ignores seeds, they are one sample and the guarantee does not hold."
)


@dataclass(frozen=True)
class _Options:
    count: int = 5
    method: str = "auto"
    max_samples: int = 5000
    seed: int = 0
    confidence: float = 0.95
    num_samples: int = 10
    time_limit: float | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("auto", "pce1"))
        for name in ("count", "max_samples", "num_samples"):
            validate(name, getattr(self, name), PositiveInt)
        validate("seed", self.seed, NonNegativeInt)
        validate("time_limit", self.time_limit, NonNegativeFloat | None)
        check_confidence(self.confidence)


@dataclass(frozen=True)
class Cost:
    """The most that one run can ask of the generator. Tokens are 0 for a plain function."""

    samples: int
    input_tokens: int
    output_tokens: int


class PromptExplainer:
    """Finds the parts of a prompt that cause a trait of a generative model's outputs.

    `generator` is a `HuggingFaceGenerator`, an `OpenAIGenerator`, or a function from one prompt to
    one sampled output. `unit` is "word", "sentence", "line", "paragraph" or "message"; your own
    parts, as a compiled pattern, a list of spans or a function from a text to spans; or a list of
    units from coarse to fine. `mask` is the text that hides a part, "" to delete it, or a function
    from the part to its replacement. `locked` holds texts, patterns or spans that never change,
    and `locked_roles` whole kinds of message. `cache` names an SQLite file that keeps every sample.
    """

    def __init__(
        self,
        generator: Any,
        trait: Trait,
        unit: Any = "word",
        mask: Replacement = "_",
        *,
        locked: Any = (),
        locked_roles: str | Iterable[str] = (),
        cache: StrPath | None = None,
    ) -> None:
        check_trait(trait)
        if not (isinstance(mask, str) or callable(mask)):
            raise InputError(f"mask must be text ('' deletes a part) or a function, not {mask!r}.")
        self._generator, self._trait, self._mask = as_generator(generator), trait, mask
        self._division = Division(unit, locked, locked_roles)
        self._cache = cache_path(cache)

    def explain(
        self,
        prompt: Any,
        count: int = 5,
        method: str = "auto",
        max_samples: int = 5000,
        seed: int = 0,
        *,
        confidence: float = 0.95,
        num_samples: int = 10,
        time_limit: float | None = None,
    ) -> Result:
        """Up to `count` explanations of a text, a list of chat messages or a logged request.

        With "auto", the chance that any of them is false is at most `1 - confidence`. "pce1" is
        the paper's search, with `num_samples` outputs for each variant and no guarantee. No more
        than `max_samples` outputs are drawn; `time_limit` is in seconds.
        """
        options = _Options(count, method, max_samples, seed, confidence, num_samples, time_limit)
        self._check(options)
        return self._explain(prompt, options, self._cache)

    def explain_many(
        self,
        inputs: Iterable[Any],
        *,
        out: StrPath | None = None,
        workers: int = 1,
        cluster: Any = None,
        **options: Any,
    ) -> Explanations:
        """`explain` for each prompt, in order. With `out`, a run that was killed resumes.

        With `out` and no `cache`, a built-in generator keeps its samples in a file beside `out`.
        """
        for name in options:
            check_choice("option", name, asdict(_Options()))
        checked = _Options(**options)
        self._check(checked)
        cache = self._cache
        if out and not cache and not isinstance(self._generator, FunctionGenerator):
            cache = Path(out).absolute().with_suffix(".samples.db")
        job = Job(
            kind="prompt",
            explain=lambda prompts: [self._explain(prompt, checked, cache) for prompt in prompts],
            settings=self._settings(checked),
            seed=checked.seed,
            fingerprints=self._fingerprints,
            original=_as_given,
        )
        return run_many(job, inputs, out=out, workers=workers, cluster=cluster)

    def most_cost(self, prompt: Any, max_samples: int = 5000) -> Cost:
        """A ceiling on what `explain` asks of the generator, found without drawing a sample."""
        validate("max_samples", max_samples, PositiveInt)
        parts, masker = self._prepare(prompt)
        # A mask can be longer than the part that it hides. Calling a user's function would cost.
        masks = [NOTHING, frozenset(parts.top)] if isinstance(self._mask, str) else [NOTHING]
        read, written = max(self._generator._most_tokens(masker.render(mask)) for mask in masks)
        return Cost(max_samples, max_samples * read, max_samples * written)

    def _check(self, options: _Options) -> None:
        scale = Scale(self._trait, options.num_samples)
        if options.method == "pce1" and len(self._division.levels) > 1:
            raise InputError(
                "Method 'pce1' takes one unit. Going from coarse to fine needs 'auto'."
            )
        if options.method == "auto" and scale.threshold_level in (0, 1):
            raise InputError(
                f"No number of samples shows that an average is exactly {self._trait._threshold:g}"
                ", its upper bound. Use a lower threshold."
            )

    def _prepare(self, prompt: Any) -> tuple[Parts, Masker]:
        checked = Prompt(prompt)
        parts = Parts(checked, self._division)
        return parts, Masker(checked, self._mask, parts.locked)

    def _explain(self, prompt: Any, options: _Options, cache: Path | None) -> Result:
        parts, masker = self._prepare(prompt)
        scale = Scale(self._trait, options.num_samples)
        alpha = 1 - options.confidence if options.method == "auto" else None
        seed, budget = int(options.seed), int(options.max_samples)
        with open_sampler(self._generator, self._trait, seed, budget, cache) as sampler:
            variants = Variants(masker, sampler, options.time_limit)
            if alpha is None:
                outcome = pce1(variants, parts.top, self._trait, options.num_samples, options.count)
            else:
                outcome = sequential(variants, parts, scale, alpha, options.count)
        answer = Answer(variants, scale, outcome, alpha)
        notes = [f"The lock {lock!r} matches nothing in this prompt." for lock in parts.idle_locks]
        if self._generator._may_repeat_itself(masker.prompt.original) and answer.has_repeats():
            notes.append(_REPEATS)
        return answer.result(self._settings(options), options.seed, notes)

    def _settings(self, options: _Options) -> dict[str, Any]:
        chosen = {name: value for name, value in asdict(options).items() if name != "seed"}
        settings = {"generator": self._generator._settings(), **self._trait._settings()}
        return dict(plain({**chosen, **settings, **self._division.settings(), "mask": self._mask}))

    def _fingerprints(self) -> dict[str, str]:
        own = hash_of(self._mask, self._trait._aggregate, *self._division.levels)
        return {**hashes(self._generator, self._trait), "mask, unit or aggregate": own}


def _as_given(prompt: Any) -> Any:
    try:
        return as_plain(prompt)
    except InputError:
        return prompt
