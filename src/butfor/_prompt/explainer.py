"""The public face of prompt explanations."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from butfor._batch import Job, Stored, run_many
from butfor._core.awaiting import CONCURRENCY, concurrent_up_to
from butfor._core.costs import Cost
from butfor._core.deadlines import limited_to
from butfor._core.errors import InputError, check_choice
from butfor._core.explanations import Explanations
from butfor._core.logs.reading import as_plain
from butfor._core.paths import StrPath
from butfor._core.plain import plain
from butfor._core.results import PartEffect, Result
from butfor._core.seeds import derive_seed, fingerprint
from butfor._core.validation import NonNegativeFloat, NonNegativeInt, PositiveInt, validate
from butfor._models.cache import SampleCache
from butfor._models.generator import FunctionBackend, generator_backend
from butfor._models.local.generator import LocalBackend
from butfor._models.requests import Output
from butfor._prompt.baseline.differences import differences
from butfor._prompt.effects import effects_of, likelihood_effects
from butfor._prompt.offered import missing_tool
from butfor._prompt.rehearsal import likely_cost
from butfor._prompt.repair.repairs import Repairs, rewriter_of
from butfor._prompt.results import FinishedSearch
from butfor._prompt.sampling.kept import hash_of, hashes, mark_outdated
from butfor._prompt.sampling.sampler import Sampler, cache_path, checked_key, open_sampler
from butfor._prompt.sampling.variants import OldSamplesError, Variants
from butfor._prompt.search.aids import Aids
from butfor._prompt.search.guard import Guard, guard_criterion
from butfor._prompt.search.pce1 import pce1
from butfor._prompt.search.question import Question
from butfor._prompt.search.ranking import Ranking
from butfor._prompt.search.sequential import sequential
from butfor._prompt.statistics.betting import Confidence, ErrorBudget
from butfor._prompt.statistics.scale import Scale
from butfor._prompt.stored import change_since, most_samples
from butfor._prompt.text.masking import NOTHING, Masker, Replacement
from butfor._prompt.text.parts import PartRules, Parts
from butfor._prompt.text.prompt import Prompt
from butfor._prompt.trait import Trait, criterion_of

_REPEATS = (
    "All samples of one prompt were identical, though the temperature is not 0. If the server "
    "decodes greedily or ignores seeds, they are one sample and the guarantee does not hold."
)
_GUIDED = (
    "Cached samples guided the search, and fresh ones confirmed each answer. If the model has "
    "changed since, there may be other causes. To trust its samples from now on, give it a key."
)


@dataclass(frozen=True)
class _RunOptions:
    count: int = 5
    method: str = "auto"
    max_samples: int = 5000
    seed: int = 0
    confidence: float = 0.95
    num_samples: int = 10
    time_limit: float | None = None
    answer: str | None = None
    effects: bool = False

    def __post_init__(self) -> None:
        check_choice("method", self.method, ("auto", "pce1"))
        for name in ("count", "max_samples", "num_samples"):
            validate(name, getattr(self, name), PositiveInt)
        validate("seed", self.seed, NonNegativeInt)
        validate("time_limit", self.time_limit, NonNegativeFloat | None)
        validate("confidence", self.confidence, Confidence)
        validate("effects", self.effects, bool)
        if not (self.answer is None or (isinstance(self.answer, str) and self.answer.strip())):
            raise InputError(f"answer must be the text that the model wrote, not {self.answer!r}.")


class PromptExplainer:
    """Finds the parts of a prompt that cause a trait of a generative model's outputs.

    It masks parts of the prompt, samples the model and scores the outputs. An explanation is a
    small set of parts without which the trait goes, confirmed on fresh samples.

    Args:
        generator: A `HuggingFaceGenerator`, an `OpenAIGenerator`, an `AnthropicGenerator`, or a
            function from one prompt to one sampled output. The function may be async, and gets
            the prompt in the shape that you gave it.
        trait: What to look for in the outputs.
        unit: What a part is: "word", "sentence", "line", "paragraph" or "message"; your own parts,
            as a compiled pattern, a list of spans or a function from a text to spans; or a list of
            units from coarse to fine. A span is `(start, end)`, or `(message, start, end)`.
        mask: The text that hides a part, "" to delete it, or a function from the part's text to
            its replacement.
        locked: Texts, compiled patterns or spans that never change.
        locked_roles: Roles whose messages never change, such as "user". "tool" stands for
            tools' results, and "tools" for their definitions.
        cache: An SQLite file that keeps every sample, so that none is paid for twice. Nothing
            shows whether a function has changed, so without a `key` its cached samples only guide
            the search, and fresh ones confirm the answers.
        key: Your name for the model as it is today, such as "support-bot-v3". Samples cached under
            a key are trusted, also a function's, so change it whenever the model or a judge does.
        concurrency: The most calls of an async generator or scorer that are under way at once.
        guard: What the outputs must still do for an explanation to count, such as answer the
            question: a scorer whose mean must reach 0.5, or a `Trait` with its own threshold. A
            scorer that takes the prompt gets the original one.
        repair: Turns each explanation into a prompt without masks, which is confirmed on fresh
            samples of its own. "delete" takes out the guilty clause, or else its sentence. A
            generator, or a function from a prompt to a reply, is asked to reword the sentence.

    Raises:
        InputError: An argument is of none of these kinds.

    Example:
        >>> import random
        >>> from butfor import PromptExplainer, RegexScorer, Trait
        >>> dice = random.Random(0)
        >>> def chatbot(prompt):  # In place of a language model.
        ...     chance = 0.8 if "blunt" in prompt else 0.1
        ...     return "Go away." if dice.random() < chance else "Gladly!"
        >>> explainer = PromptExplainer(chatbot, Trait(RegexScorer("Go away"), threshold=0.5))
        >>> result = explainer.explain("Be quick and blunt with customers")
        >>> result.counterfactuals[0].input
        'Be quick and _ with customers'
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
        key: str | None = None,
        concurrency: int = CONCURRENCY,
        guard: Any = None,
        repair: Any = None,
    ) -> None:
        if not (isinstance(mask, str) or callable(mask)):
            raise InputError(f"mask must be text ('' deletes a part) or a function, not {mask!r}.")
        self._generator, self._criterion = generator_backend(generator), criterion_of(trait)
        self._rules = PartRules(unit, locked, locked_roles)
        self._mask, self._cache, self._key = mask, cache_path(cache), checked_key(key)
        self._concurrency = validate("concurrency", concurrency, PositiveInt)
        self._guard = None if guard is None else guard_criterion(guard)
        self._repairs = repair is not None
        self._rewriter = rewriter_of(repair) if self._repairs else None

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
        baseline: Any = None,
        answer: str | None = None,
        effects: bool = False,
    ) -> Result:
        """Find the parts of one prompt that cause the trait.

        Args:
            prompt: A text, a list of chat messages or a logged request: Chat Completions,
                Responses, Anthropic Messages, an OpenTelemetry span, ShareGPT or Alpaca. Each
                counterfactual has the same shape.
            count: The most explanations to return.
            method: "auto" for the sequential search, or "pce1" for the paper's search, which
                gives no guarantee.
            max_samples: The most outputs to draw.
            seed: Decides the samples of a built-in generator, and which cached ones are used.
            confidence: With "auto", the chance that any explanation is false is at most
                `1 - confidence`. From 0.5 to below 1.
            num_samples: The outputs for each variant with "pce1", and for each value of an
                aggregate that is "max", "min" or a function.
            time_limit: The seconds after which the search stops with what it has.
            baseline: An older version of the prompt, in the same format. The search is then over
                what was added, deleted or reworded since, whatever `unit` and `mask` are. Each
                counterfactual is the prompt with only the guilty differences undone.
            answer: For a local model, an output that it wrote and that shows the trait. Its
                likelihood guides the search. By default it is the answer in the log, if any.
            effects: Whether to mask each part alone as well, and list all in `Result.effects`.

        Returns:
            A `Result`. Where nothing was found, its `reason` says why.

        Raises:
            InputError: An option is out of range, or the prompt is empty, malformed, wholly
                locked or too long for the model.
            ModelError: The generator or the scorer failed, or a score is out of bounds.

        Example:
            >>> from butfor import PromptExplainer, RegexScorer, Trait
            >>> def chatbot(prompt):  # In place of a language model.
            ...     return "Go away." if "blunt" in prompt else "Gladly!"
            >>> explainer = PromptExplainer(chatbot, Trait(RegexScorer("Go away")))
            >>> result = explainer.explain("Be quick and blunt", count=1)
            >>> result.status, result.score
            ('found', 1.0)
            >>> answer = result.counterfactuals[0]
            >>> answer.changes[0].before, answer.score, answer.evidence.high < 0.5
            ('blunt', 0.0, True)
        """
        options = _RunOptions(
            count, method, max_samples, seed, confidence, num_samples, time_limit, answer, effects
        )
        checked = self._checked(options, has_baseline=baseline is not None)
        settings = self._settings(checked, None if baseline is None else [baseline])
        return self._explain(_Case(prompt, baseline), checked, settings, self._cache)

    def rank(self, prompt: Any, answer: str | None = None) -> list[PartEffect]:
        """Rank the parts by how much less likely an answer is without each. Nothing is sampled.

        It needs a `HuggingFaceGenerator`, and takes one forward pass for each of up to 31 parts.
        Among more it narrows down by passages, and lists only the parts that it masked alone.

        Args:
            prompt: The prompt, as for `explain`.
            answer: What the model wrote. By default it is the answer in the log.

        Returns:
            The parts of the coarsest unit, the weightiest first. These are estimates: only
            `explain` confirms that a part causes the trait.

        Raises:
            InputError: The model is not local, there is no answer, or the prompt is unusable.
            ModelError: The model cannot be loaded, or failed.

        Example:
            >>> from butfor import AnswerScorer, HuggingFaceGenerator, PromptExplainer, Trait
            >>> model = HuggingFaceGenerator("HuggingFaceTB/SmolLM2-135M-Instruct", chat=False)
            >>> explainer = PromptExplainer(model, Trait(AnswerScorer("Paris")))
            >>> explainer.rank("The capital of France is", " Paris")[0].change.before
            'capital'
        """
        self._checked(_RunOptions(answer=answer))
        parts, masker = self._prepare(prompt)
        answer = answer or masker.prompt.conversation.answer
        if not (isinstance(self._generator, LocalBackend) and answer):
            raise InputError("To rank parts, give a HuggingFaceGenerator and the answer it wrote.")
        ranking = Ranking(self._generator, masker, answer)
        ranking.rank(parts.top)
        return likelihood_effects(ranking, masker)

    def explain_many(
        self,
        inputs: Iterable[Any],
        *,
        out: StrPath | None = None,
        workers: int = 1,
        cluster: Any = None,
        baseline: Any = None,
        baselines: Iterable[Any] | None = None,
        **options: Any,
    ) -> Explanations:
        """Explain each of many prompts.

        Args:
            inputs: The prompts, each as for `explain`.
            out: A results file, written as the run goes. A run that was killed resumes from it,
                if a few new samples show that its results still hold.
                Without a `cache`, a built-in generator keeps its samples in a file beside it.
            workers: How many processes to use.
            cluster: A Dask client, or its scheduler's address, to run on in place of those.
            baseline: One older version for all the prompts, as for `explain`.
            baselines: In its place, an older version of each prompt, in their order.
            **options: The options of `explain`.

        Returns:
            One result for each prompt, in order. A prompt that cannot be explained has the status
            "failed", and stops no other.

        Raises:
            InputError: An option is unknown or out of range, or `out` holds another run or
                results that no longer hold.
            ModelError: No prompt can succeed, as when the server is down or rejects the key.

        Example:
            >>> from butfor import PromptExplainer, RegexScorer, Trait
            >>> def chatbot(prompt):  # In place of a language model.
            ...     return "Go away." if "blunt" in prompt else "Gladly!"
            >>> explainer = PromptExplainer(chatbot, Trait(RegexScorer("Go away")))
            >>> results = explainer.explain_many(["Be blunt", "Be kind"], out="run.jsonl", count=1)
            >>> [result.status for result in results]
            ['found', 'nothing_to_explain']
        """
        for name in options:
            check_choice("option", name, asdict(_RunOptions()))
        inputs, olds = _with_baselines(inputs, baseline, baselines)
        checked = self._checked(_RunOptions(**options), has_baseline=olds is not None)
        settings, cache = self._settings(checked, olds), self._cache
        if out and not cache and not isinstance(self._generator, FunctionBackend):
            cache = Path(out).absolute().with_suffix(".samples.db")
        job = Job(
            kind="prompt",
            explain=lambda items: [
                self._explain(_case(item, baseline), checked, settings, cache) for item in items
            ],
            settings=settings,
            seed=checked.seed,
            fingerprints=self._fingerprints,
            original=_as_given,
            recheck=lambda stored: self._recheck(stored, checked, cache),
        )
        return run_many(job, inputs, out=out, workers=workers, cluster=cluster)

    def most_cost(
        self, prompt: Any, max_samples: int = 5000, *, baseline: Any = None, **options: Any
    ) -> Cost:
        """Find a ceiling on what `explain` asks of the generator, and an estimate, with no call.

        Args:
            prompt: The prompt, as for `explain`.
            max_samples: The budget that `explain` will be given.
            baseline: The older version that it will be given, if any.
            **options: The `count`, `method`, `confidence` and `num_samples` that it will be given.

        Returns:
            The most samples and tokens, with the estimate as `likely`.

        Raises:
            InputError: The prompt cannot be explained, or an option is out of range.
            ModelError: A local model, whose tokenizer does the counting, cannot be loaded.

        Example:
            >>> from butfor import OpenAIGenerator, PromptExplainer, Trait, VaderScorer
            >>> generator = OpenAIGenerator("my-model", "http://127.0.0.1:8000/v1", max_tokens=20)
            >>> PromptExplainer(generator, Trait(VaderScorer())).most_cost("Be blunt", 100)
            Cost(samples=100, input_tokens=9400, output_tokens=2000)
        """
        for name in options:
            check_choice("option", name, ("count", "method", "confidence", "num_samples"))
        self._checked(_RunOptions(max_samples=max_samples, **options))
        parts, masker = self._prepare(prompt, baseline)
        # A mask can be longer than the part that it hides. Calling a user's function would cost.
        masks = (
            [NOTHING, frozenset(parts.top)]
            if isinstance(self._mask, str) or baseline
            else [NOTHING]
        )
        read, written = max(self._generator.most_tokens(masker.render(mask)) for mask in masks)
        if baseline is not None:  # A variant can hold the additions of both versions.
            read += self._generator.most_tokens(masker.prompt.original)[0]
        asked = (("max_samples", max_samples), *sorted(options.items()))
        likely = likely_cost(PromptExplainer, self._generator, parts, masker.prompt.original, asked)
        return Cost(max_samples, max_samples * read, max_samples * written, likely)

    def _checked(self, options: _RunOptions, *, has_baseline: bool = False) -> _RunOptions:
        scale = Scale(self._criterion, options.num_samples)
        if self._repairs and has_baseline:
            raise InputError("An answer against a baseline has no mask to repair. Omit repair.")
        if options.method == "pce1" and (self._repairs or options.answer):
            raise InputError("Method 'pce1' takes no repair and no answer. Use method 'auto'.")
        if options.answer and not isinstance(self._generator, LocalBackend):
            raise InputError("Only a local model gives an answer's likelihood. Omit the answer.")
        if options.method == "pce1" and len(self._rules.levels) > 1:
            raise InputError("Method 'pce1' takes one unit. For several, use method 'auto'.")
        if options.method == "auto" and scale.threshold_level in (0, 1):
            raise InputError(
                "No number of samples shows that an average is exactly "
                f"{self._criterion.threshold:g}, its upper bound. Use a lower threshold."
            )
        return options

    def _prepare(self, prompt: Any, baseline: Any = None, seed: int = 0) -> tuple[Parts, Masker]:
        checked = Prompt(prompt, self._rules.cuts_across_values)
        if baseline is not None:
            return differences(checked, baseline, self._rules)
        parts = Parts(checked, self._rules)
        if self._repairs:
            return parts, Repairs(checked, self._mask, parts.locked, self._rewriter, seed)
        return parts, Masker(checked, self._mask, parts.locked)

    def _explain(
        self, case: "_Case", options: _RunOptions, settings: dict[str, Any], cache: Path | None
    ) -> Result:
        seed, budget = int(options.seed), int(options.max_samples)
        parts, masker = self._prepare(*case, seed)
        with (
            open_sampler(
                self._generator, self._criterion, seed, budget, cache, self._key
            ) as sampler,
            limited_to(options.time_limit),
            concurrent_up_to(self._concurrency),
        ):
            ranking, notes = self._ranking(masker, options)
            aids = Aids(
                Guard(self._guard, masker.prompt.original, sampler) if self._guard else None,
                ranking,
                masker if isinstance(masker, Repairs) else None,
                Question(masker.prompt) if case.baseline is None else None,
            )
            search = self._sure_search(parts, masker, sampler, options, aids)
            effects = effects_of(search, options.num_samples, every=options.effects)
        if options.effects and (left_out := len(parts.top) - len(effects)) > 0:
            notes.append(
                f"The effects leave out {left_out:,} of {len(parts.top):,} parts, for lack of "
                "samples, time or outputs to score."
            )
        notes += [f"The lock {lock!r} matches nothing in this prompt." for lock in parts.unmatched]
        if case.baseline is None and (unread := masker.prompt.not_searched()):
            notes.append(f"Not searched: {'; '.join(unread)}.")
        wanted = self._criterion.scorer.settings.get("tool")
        notes += filter(None, [missing_tool(wanted, [masker.prompt.original])])
        notes += self._generator.notes(masker.prompt.original)
        if self._generator.may_repeat_itself(masker.prompt.original) and search.has_repeats():
            notes.append(_REPEATS)
        notes += [_GUIDED] if sampler.maybe_old else []
        notes += sampler.faults.notes()
        return search.result(settings, options.seed, notes, effects)

    def _ranking(self, masker: Masker, options: _RunOptions) -> tuple[Ranking | None, list[str]]:
        """The guide to the search, where there is a logged answer that it would change."""
        generator, criterion, prompt = self._generator, self._criterion, masker.prompt
        answer = options.answer or prompt.conversation.answer
        if not (answer and isinstance(generator, LocalBackend) and options.method == "auto"):
            return None, []
        output = Output(answer).without_reasoning()
        (given,) = criterion.scorer.score([output], [prompt.original])
        if (criterion.checked_score(given, answer) >= criterion.line) == criterion.raises:
            return None, [
                "The logged answer already meets the goal, so it did not guide the search."
            ]
        return Ranking(generator, masker, answer), []

    def _sure_search(
        self, parts: Parts, masker: Masker, sampler: Sampler, options: _RunOptions, aids: Aids
    ) -> FinishedSearch:
        """If samples that may be old were contradicted, or led to no answer, search without them.

        Both searches draw on one error budget, so the guarantee holds for the two together.
        """
        scale = Scale(self._criterion, options.num_samples)
        errors = ErrorBudget(1 - options.confidence)

        def search() -> FinishedSearch:
            variants, count = Variants(masker, sampler, options.time_limit), options.count
            if options.method == "pce1":
                pool = [*parts.top, *parts.tools]
                found = pce1(
                    variants, pool, self._criterion, options.num_samples, count, aids.guard
                )
                return FinishedSearch(variants, scale, None, *found, parts, aids, count)
            found = sequential(variants, parts, scale, errors, count, aids)
            return FinishedSearch(variants, scale, errors.alpha, *found, parts, aids, count)

        with suppress(OldSamplesError):
            if (guided := search()).causes or not sampler.maybe_old:
                return guided
        errors.settle(passed=False)  # A test that was cut off has lost its stake.
        sampler.start_afresh()
        return search()

    def _recheck(
        self, stored: Sequence[Stored], options: _RunOptions, cache: Path | None
    ) -> list[str | None]:
        """Only a key vouches for cached samples here: a server can swap the model behind a name."""
        generator, criterion, key = self._generator, self._criterion, self._key
        scale, changes = Scale(criterion, options.num_samples), []
        seed, kept = (options.seed, cache) if key else (derive_seed(options.seed, "again"), None)
        for result, _ in stored:
            budget = most_samples(result, scale)
            with (
                open_sampler(generator, criterion, int(seed), budget, kept, key) as sampler,
                concurrent_up_to(self._concurrency),
            ):
                changes.append(change_since(result, sampler, scale))
        if any(changes) and cache and not key:
            with closing(SampleCache(cache)) as samples:
                mark_outdated(samples, generator)
        return changes

    def _settings(self, options: _RunOptions, baselines: list[Any] | None) -> dict[str, Any]:
        """Options that the first release lacked stand only where used, so that its runs resume."""
        chosen = {name: value for name, value in asdict(options).items() if name != "seed"}
        later = {
            "answer": chosen.pop("answer"),
            "effects": chosen.pop("effects"),
            "baseline": baselines and fingerprint(as_plain(baselines))[:16],
            "guard": self._guard and self._guard.settings(),
            "repair": self._rewriter.settings if self._rewriter else self._repairs and "delete",
        }
        chosen |= {name: value for name, value in later.items() if value}
        settings = {"generator": self._generator.settings, **self._criterion.settings()}
        settings |= {} if self._key is None else {"key": self._key}
        return dict(plain({**chosen, **settings, **self._rules.settings(), "mask": self._mask}))

    def _fingerprints(self) -> dict[str, str]:
        own = hash_of(self._mask, self._criterion.aggregate, *self._rules.levels)
        known = {**hashes(self._generator, self._criterion.scorer), "mask, unit or aggregate": own}
        return known | ({"guard": hash_of(self._guard.scorer.identity())} if self._guard else {})


class _Case(NamedTuple):
    prompt: Any
    baseline: Any


def _case(item: Any, baseline: Any) -> _Case:
    return item if isinstance(item, _Case) else _Case(item, baseline)


def _with_baselines(
    inputs: Iterable[Any], baseline: Any, baselines: Iterable[Any] | None
) -> tuple[Iterable[Any], list[Any] | None]:
    if baselines is None:
        return inputs, None if baseline is None else [baseline]
    if baseline is not None or any(isinstance(one, str | Mapping) for one in (inputs, baselines)):
        raise InputError("Give one baseline, or else a list of prompts and a list of baselines.")
    prompts, olds = list(inputs), list(baselines)
    if len(prompts) != len(olds):
        raise InputError(
            f"There are {len(prompts):,} prompts and {len(olds):,} baselines. Give one for each "
            "prompt, or one for all."
        )
    return list(map(_Case, prompts, olds)), olds


def _as_given(item: Any) -> Any:
    prompt = _case(item, None).prompt
    try:
        return as_plain(prompt)
    except InputError:
        return prompt
