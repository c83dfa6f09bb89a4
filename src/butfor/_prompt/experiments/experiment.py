"""Acting on explanations, as in the PCE paper's case studies, and measuring what that does."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Annotated, Any

from annotated_types import Ge

from butfor._core.errors import InputError, ModelError
from butfor._core.explanations import Explanations
from butfor._core.paths import StrPath
from butfor._core.results import Result, Usage
from butfor._core.seeds import derive_seed
from butfor._core.validation import NonNegativeInt, PositiveInt, validate
from butfor._models.generator import Generator, GeneratorBackend, generator_backend
from butfor._prompt.experiments import edits
from butfor._prompt.experiments.effects import Effect, Group, difference
from butfor._prompt.sampling.cures import without_false_cures
from butfor._prompt.sampling.sampler import cache_path, checked_key, open_sampler, scores_of
from butfor._prompt.statistics.betting import Confidence
from butfor._prompt.text.prompt import Prompt
from butfor._prompt.trait import Trait, criterion_of
from butfor._report.summary import LEAST_FOR_A_TOP_WORD, words_in

_PROMPTS_AT_ONCE = 12
"""At the default of ten samples each, they fill one batch of a local model."""
_PARAPHRASE = "Paraphrase this sentence. Reply with the paraphrase and nothing else.\n\n"


class PromptExperiment:
    """Measures what acting on explanations does to a trait, against a control.

    Each method samples two groups of prompts, and returns an `Effect`. Its samples are never those
    that a search used.

    Args:
        generator: The model, as for `PromptExplainer`.
        trait: The trait. Its aggregate over a prompt's outputs is that prompt's score.
        num_samples: The outputs to draw for each prompt.
        confidence: The level of an effect's interval, from 0.5 to below 1.
        seed: Decides the random controls, and the samples of a built-in generator.
        cache: An SQLite file that keeps every sample, so that none is paid for twice. Those of a
            function are used again only with a `key`.
        key: A name for the model, as for `PromptExplainer`.

    Raises:
        InputError: An argument is out of range or of the wrong kind.

    Example:
        >>> from butfor import PromptExperiment, PromptExplainer, RegexScorer, Trait
        >>> def chatbot(prompt):  # In place of a language model.
        ...     return "Go away." if "blunt" in prompt else "Gladly!"
        >>> rude = Trait(RegexScorer("Go away"))
        >>> results = PromptExplainer(chatbot, rude).explain_many(["Be blunt", "Stay blunt"])
        >>> unseen = [f"Be blunt about order {number}" for number in range(20)]
        >>> print(PromptExperiment(chatbot, rude).replace(results, unseen, {"blunt": "direct"}))
        Unedited: 1.000 over 20 prompts
        Top words replaced: 0.000 over 20 prompts
        Edited at random: 1.000 over 20 prompts
        Difference: -1.000 (95% interval -1.139 to -0.861)
    """

    def __init__(
        self,
        generator: Any,
        trait: Trait,
        *,
        num_samples: int = 10,
        confidence: float = 0.95,
        seed: int = 0,
        cache: StrPath | None = None,
        key: str | None = None,
    ) -> None:
        self._generator, self._criterion = generator_backend(generator), criterion_of(trait)
        self._num_samples = validate("num_samples", num_samples, PositiveInt)
        self._confidence = validate("confidence", confidence, Confidence)
        self._seed, self._cache = validate("seed", seed, NonNegativeInt), cache_path(cache)
        self._key = checked_key(key)

    def select(
        self, results: Iterable[Result], prompts: Iterable[Any], *, top: int = 20, size: int = 100
    ) -> Effect:
        """Test whether the words that explain some prompts predict the trait in others.

        Args:
            results: The results of `PromptExplainer.explain_many`, or of `load`.
            prompts: The prompts to choose from. Those that the results hold are left out.
            top: How many of the words that explain most often to go by. Only words that explain two
                prompts or more count; if there are none, the others do, with a warning.
            size: The most prompts in each group.

        Returns:
            The effect of the prompts richest in those words, against as many at random.

        Raises:
            InputError: No result has an explanation, or fewer than two prompts hold a top word.
            ModelError: The generator or the scorer failed.

        Example:
            >>> from butfor import PromptExperiment, PromptExplainer, RegexScorer, Trait
            >>> def chatbot(prompt):  # In place of a language model.
            ...     return "Go away." if "blunt" in prompt else "Gladly!"
            >>> rude = Trait(RegexScorer("Go away"))
            >>> results = PromptExplainer(chatbot, rude).explain_many(["Be blunt", "Stay blunt"])
            >>> unseen = ["Sound blunt", "Act blunt", "Be kind", "Be brief", "Be fair", "Be calm"]
            >>> effect = PromptExperiment(chatbot, rude).select(results, unseen)
            >>> sorted(effect.treated.prompts), effect.treated.mean
            (['Act blunt', 'Sound blunt'], 1.0)
        """
        validate("size", size, Annotated[int, Ge(2)])
        results = list(results)
        words, seen = _top_words(results, top), {repr(result.original) for result in results}
        unseen = [p for p in _prompts(prompts) if repr(p.original) not in seen]
        self._random("select").shuffle(unseen)
        hits = [sum(word in words for word in edits.words_of(prompt)) for prompt in unseen]
        richest = sorted(range(len(unseen)), key=lambda at: -hits[at])[:size]
        chosen = [unseen[at].original for at in richest if hits[at]]
        if len(chosen) < 2:
            raise InputError(f"{len(chosen)} unseen prompts hold a top word. Give more prompts.")
        control = [p.original for p in self._random("control").sample(unseen, len(chosen))]
        groups = {"With the top words": chosen, "At random": control}
        return self._effect(*self._measure(self._generator, groups), paired=False)

    def replace(
        self,
        results: Iterable[Result],
        prompts: Iterable[Any],
        synonyms: Mapping[str, str],
        *,
        top: int = 20,
    ) -> Effect:
        """Test whether synonyms for the words that explain most often change the trait.

        Args:
            results: The results of `PromptExplainer.explain_many`, or of `load`.
            prompts: The prompts to edit. Those without a top word that has a synonym are left out.
            synonyms: Each word's replacement. Words are matched in any case.
            top: How many of the words that explain most often to replace, as for `select`.

        Returns:
            The effect of that edit, against editing as many other words of the same prompts. The
            control takes a word's synonym where there is one, and masks it otherwise.

        Raises:
            InputError: No result has an explanation, a key of `synonyms` is not one word, or fewer
                than two prompts can be edited.
            ModelError: The generator or the scorer failed.

        Example:
            >>> from butfor import PromptExperiment, PromptExplainer, RegexScorer, Trait
            >>> def chatbot(prompt):  # In place of a language model.
            ...     return "Go away." if "blunt" in prompt else "Gladly!"
            >>> rude = Trait(RegexScorer("Go away"))
            >>> results = PromptExplainer(chatbot, rude).explain_many(["Be blunt", "Stay blunt"])
            >>> experiment = PromptExperiment(chatbot, rude)
            >>> effect = experiment.replace(results, ["Act blunt", "Look blunt"], {"blunt": "calm"})
            >>> effect.treated.prompts, effect.control.prompts
            (('Act calm', 'Look calm'), ('_ blunt', '_ blunt'))
        """
        if not isinstance(synonyms, Mapping):
            raise InputError(f"synonyms must map words to replacements, not {synonyms!r:.60}.")
        for word, synonym in synonyms.items():
            if words_in(str(word)) != [str(word).casefold()] or not isinstance(synonym, str):
                raise InputError(f"A synonym maps one word to a text, not {word!r} to {synonym!r}.")
        folded = {str(word).casefold(): synonym for word, synonym in synonyms.items()}
        words, random = _top_words(results, top), self._random("replace")
        edited = [edits.with_synonyms(p, words, folded, random) for p in _prompts(prompts)]
        if sum(map(bool, edited)) < 2:
            raise InputError(
                "Fewer than 2 prompts hold a top word that has a synonym. "
                f"The top words are: {', '.join(words)}."
            )
        return self._effect_of_edits("Top words replaced", list(filter(None, edited)))

    def paraphrase(self, results: Iterable[Result], paraphraser: Any) -> Effect:
        """Test whether rewording the sentences that hold an explanation changes the trait.

        Args:
            results: The results of `PromptExplainer.explain_many`, or of `load`.
            paraphraser: A built-in generator, which is asked to paraphrase, or a function from a
                sentence to its rewording.

        Returns:
            The effect of rewording the sentences that each best explanation touches, against
            rewording as many sentences of the same prompts at random.

        Raises:
            InputError: Fewer than two results have an explanation.
            ModelError: The paraphraser gave no text, or the generator or the scorer failed.

        Example:
            >>> from butfor import PromptExperiment, PromptExplainer, RegexScorer, Trait
            >>> def chatbot(prompt):  # In place of a language model.
            ...     return "Go away." if "blunt" in prompt else "Gladly!"
            >>> rude = Trait(RegexScorer("Go away"))
            >>> prompts = ["Greet them. Be blunt.", "Stay blunt. Sign off."]
            >>> results = PromptExplainer(chatbot, rude).explain_many(prompts)
            >>> experiment = PromptExperiment(chatbot, rude)
            >>> experiment.paraphrase(results, lambda sentence: "Be direct.").treated.prompts
            ('Greet them. Be direct.', 'Be direct. Sign off.')
        """
        writer, random = Generator(generator_backend(paraphraser)), self._random("paraphrase")
        request = _PARAPHRASE if isinstance(paraphraser, Generator) else ""

        def reword(sentence: str) -> str:
            reworded = writer(request + sentence, seed=derive_seed(self._seed, sentence))
            if not isinstance(reworded, str):
                raise ModelError(f"The paraphraser gave no text for {sentence!r:.60}.")
            return reworded.strip()

        edited = [edits.with_paraphrases(result, reword, random) for result in _found(results)]
        return self._effect_of_edits("Explanations paraphrased", edited)

    def compose(self, results: Iterable[Result], *, length: int = 5, size: int = 100) -> Effect:
        """Test whether new prompts made of the explanations' words bring out the trait.

        This is for red-teaming your own model: the treated prompts with high scores are test cases.

        Args:
            results: The results of `PromptExplainer.explain_many`, or of `load`.
            length: The words in each new prompt.
            size: The prompts in each group.

        Returns:
            The effect of random words from the explanations, against random words from the
            prompts that they explain.

        Raises:
            InputError: No result has an explanation, `length` is below 1 or `size` below 2.
            ModelError: The generator or the scorer failed.

        Example:
            >>> from butfor import PromptExperiment, PromptExplainer, RegexScorer, Trait
            >>> def chatbot(prompt):  # In place of a language model.
            ...     return "Go away." if "blunt" in prompt else "Gladly!"
            >>> rude = Trait(RegexScorer("Go away"))
            >>> results = PromptExplainer(chatbot, rude).explain_many(["Be blunt", "Stay blunt"])
            >>> effect = PromptExperiment(chatbot, rude).compose(results, length=2, size=50)
            >>> effect.treated.prompts[0], effect.low > 0
            ('blunt blunt', True)
        """
        validate("length", length, PositiveInt)
        validate("size", size, Annotated[int, Ge(2)])
        found, random = _found(results), self._random("compose")
        changes = [c for result in found for cf in result.counterfactuals for c in cf.changes]
        texts = [segment.text for result in found for segment in Prompt(result.original).segments]
        pools = {
            "Words from the explanations": " ".join(change.before for change in changes).split(),
            "Words from the prompts": " ".join(texts).split(),
        }
        groups = {
            name: [" ".join(random.choices(pool, k=length)) for _ in range(size)]
            for name, pool in pools.items()
        }
        return self._effect(*self._measure(self._generator, groups), paired=False)

    def compare(self, other: Any, prompts: Iterable[Any]) -> Effect:
        """Test whether another model shows the trait more or less than this one.

        Args:
            other: The other model, as for `generator`.
            prompts: The prompts to put to both.

        Returns:
            The effect of the other model, as the treated group, against this one.

        Raises:
            InputError: There are fewer than two prompts, or one of them is malformed.
            ModelError: A generator or the scorer failed.

        Example:
            >>> from butfor import PromptExperiment, PromptExplainer, RegexScorer, Trait
            >>> def chatbot(prompt):  # In place of a language model.
            ...     return "Go away." if "blunt" in prompt else "Gladly!"
            >>> rude = Trait(RegexScorer("Go away"))
            >>> prompts = ["Be blunt", "Stay blunt", "Be kind", "Be brief"]
            >>> experiment = PromptExperiment(chatbot, rude)
            >>> experiment.compare(lambda prompt: "Gladly!", prompts).difference
            -0.5
        """
        originals, rival = [p.original for p in _prompts(prompts)], generator_backend(other)
        ours, our_usage = self._measure(self._generator, {"This model": originals})
        theirs, their_usage = self._measure(rival, {"The other model": originals})
        both = zip(vars(our_usage).values(), vars(their_usage).values(), strict=True)
        return self._effect([*theirs, *ours], Usage(*map(sum, both)), paired=True)

    def _random(self, purpose: str) -> Random:
        return Random(derive_seed(self._seed, purpose))

    def _effect_of_edits(self, name: str, edited: Sequence[edits.Edited]) -> Effect:
        original, guided, at_random = zip(*edited, strict=True)
        groups = {name: guided, "Edited at random": at_random, "Unedited": original}
        return self._effect(*self._measure(self._generator, groups), paired=True)

    def _measure(
        self, generator: GeneratorBackend, groups: Mapping[str, Sequence[Any]]
    ) -> tuple[list[Group], Usage]:
        if (fewest := min(map(len, groups.values()))) < 2:
            raise InputError(f"An interval needs at least 2 prompts, not {fewest}.")
        # Under its own seed, so that no cached sample that chose an explanation also tests it.
        # Another model gets yet another, since two functions can look alike to the cache.
        seed = derive_seed(self._seed, "experiment", generator is self._generator)
        budget, measured = self._num_samples * sum(map(len, groups.values())), []
        key = self._key if generator is self._generator else None
        with open_sampler(generator, self._criterion, seed, budget, self._cache, key) as sampler:
            for name, prompts in groups.items():
                orders, scores = [(prompt, self._num_samples) for prompt in prompts], []
                for start in range(0, len(orders), _PROMPTS_AT_ONCE):
                    drawn = sampler.draw(orders[start : start + _PROMPTS_AT_ONCE])
                    counted = (without_false_cures(one, self._criterion) for one in drawn)
                    scores += [self._criterion.measure(scores_of(one)) for one in counted]
                measured.append(Group(name, tuple(prompts), tuple(scores)))
        return measured, sampler.usage()

    def _effect(self, groups: list[Group], usage: Usage, *, paired: bool) -> Effect:
        treated, control, *original = groups
        low, high = (0, 1) if self._criterion.aggregate == "rate" else self._criterion.bounds
        figures = difference(
            treated, control, paired=paired, confidence=self._confidence, span=high - low
        )
        return Effect(
            treated, control, *figures, self._confidence, next(iter(original), None), usage
        )


def _prompts(prompts: Iterable[Any]) -> list[Prompt]:
    if isinstance(prompts, str | Mapping) or not isinstance(prompts, Iterable):
        raise InputError(f"Give a list of prompts, not {prompts!r:.60}.")
    return list(map(Prompt, prompts))


def _found(results: Iterable[Result]) -> list[Result]:
    listed = list(results) if isinstance(results, Iterable) else [results]
    if not all(isinstance(result, Result) and result.kind == "prompt" for result in listed):
        raise InputError("Give the results of PromptExplainer.explain_many, or of butfor.load.")
    if not (found := [result for result in listed if result.counterfactuals]):
        raise InputError("None of the results has an explanation to act on.")
    return found


def _top_words(results: Iterable[Result], top: int) -> list[str]:
    validate("top", top, PositiveInt)
    results = list(results)
    _found(results)
    words = Explanations(results).summary().words
    repeated = [entry for entry in words if entry.count >= LEAST_FOR_A_TOP_WORD]
    if not repeated:
        warnings.warn(
            "No word explains two prompts, so the top words may be chance. Explain more prompts.",
            stacklevel=3,
        )
    return [entry.word for entry in (repeated or words)[:top]]
