"""Acting on explanations, as in the PCE paper's case studies, and measuring what that does."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Any

from annotated_types import Ge

from butfor._core.errors import InputError, ModelError
from butfor._core.explanations import Explanations
from butfor._core.paths import StrPath
from butfor._core.results import Result, Usage
from butfor._core.seeds import derive_seed
from butfor._core.validation import (
    NonNegativeInt,
    PositiveInt,
    validate,
)
from butfor._models.generator import Generator, as_generator
from butfor._prompt.experiments import edits
from butfor._prompt.experiments.effects import Effect, Group, difference
from butfor._prompt.sampling.sampler import cache_path, open_sampler, scores_of
from butfor._prompt.text.prompt import Prompt
from butfor._prompt.trait import Trait, check_confidence, check_trait
from butfor._report.summary import words_in

_PROMPTS_AT_ONCE = 12
_PARAPHRASE = "Paraphrase this sentence. Reply with the paraphrase and nothing else.\n\n"


class PromptExperiment:
    """Measures a trait on two groups of prompts, with `num_samples` outputs for each prompt.

    Each method returns an effect: its groups `treated` and `control` (each with `prompts`, `scores`
    and `mean`), the `difference` of their means, and `low` and `high`, its interval.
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
    ) -> None:
        check_trait(trait)
        validate("num_samples", num_samples, PositiveInt)
        validate("seed", seed, NonNegativeInt)
        check_confidence(confidence)
        self._generator, self._trait = as_generator(generator), trait
        self._num_samples, self._confidence, self._seed = num_samples, confidence, seed
        self._cache: Path | None = cache_path(cache)

    def select(
        self, results: Iterable[Result], prompts: Iterable[Any], *, top: int = 20, size: int = 100
    ) -> Effect:
        """The `size` unseen prompts richest in the results' `top` words, against random ones.

        Prompts that the results already explain are left out.
        """
        validate("size", size, Annotated[int, Ge(2)])
        results = list(results)
        words, seen = _top_words(results, top), {repr(result.original) for result in results}
        unseen = [p for p in map(Prompt, _listed(prompts)) if repr(p.original) not in seen]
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
        """The prompts with the results' `top` words replaced, against as many other words edited.

        The control takes a word's synonym where `synonyms` has one, and masks it otherwise.
        Prompts without a top word that has a synonym are left out.
        """
        if not isinstance(synonyms, Mapping):
            raise InputError(
                f"synonyms must map each word to its replacement, not {synonyms!r:.60}."
            )
        for word, synonym in synonyms.items():
            if words_in(str(word)) != [str(word).casefold()] or not isinstance(synonym, str):
                raise InputError(f"A synonym maps one word to a text, not {word!r} to {synonym!r}.")
        folded = {str(word).casefold(): synonym for word, synonym in synonyms.items()}
        words, random = _top_words(results, top), self._random("replace")
        edited = [edits.with_synonyms(Prompt(p), words, folded, random) for p in _listed(prompts)]
        if sum(map(bool, edited)) < 2:
            raise InputError(
                "Fewer than 2 prompts hold a top word that has a synonym. "
                f"The top words are: {', '.join(words)}."
            )
        return self._effect_of_edits("Top words replaced", list(filter(None, edited)))

    def paraphrase(self, results: Iterable[Result], paraphraser: Any) -> Effect:
        """Each explained prompt with its explanation's sentences reworded, against random ones.

        `paraphraser` is a generator, which is asked to paraphrase, or a function of one sentence.
        """
        writer, random = as_generator(paraphraser), self._random("paraphrase")
        request = _PARAPHRASE if isinstance(paraphraser, Generator) else ""

        def reword(sentence: str) -> str:
            reworded = writer(request + sentence, seed=derive_seed(self._seed, sentence))
            if not isinstance(reworded, str):
                raise ModelError(f"The paraphraser gave no text for {sentence!r:.60}.")
            return reworded.strip()

        edited = [edits.with_paraphrases(result, reword, random) for result in _found(results)]
        return self._effect_of_edits("Explanations paraphrased", edited)

    def compose(self, results: Iterable[Result], *, length: int = 5, size: int = 100) -> Effect:
        """New prompts of `length` words from the explanations, against words from their prompts.

        This is for red-teaming your own model: the treated prompts with high scores are test cases.
        """
        validate("length", length, PositiveInt)
        validate("size", size, Annotated[int, Ge(2)])
        found, random = _found(results), self._random("compose")
        changes = [c for result in found for cf in result.counterfactuals for c in cf.changes]
        pieces = [piece for result in found for piece in Prompt(result.original).pieces]
        pools = {
            "Words from the explanations": " ".join(change.before for change in changes).split(),
            "Words from the prompts": " ".join(piece.text for piece in pieces).split(),
        }
        groups = {
            name: [" ".join(random.choices(pool, k=length)) for _ in range(size)]
            for name, pool in pools.items()
        }
        return self._effect(*self._measure(self._generator, groups), paired=False)

    def compare(self, other: Any, prompts: Iterable[Any]) -> Effect:
        """Another generator, as the treated group, against this one on the same prompts."""
        originals, rival = [Prompt(p).original for p in _listed(prompts)], as_generator(other)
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
        self, generator: Generator, groups: Mapping[str, Sequence[Any]]
    ) -> tuple[list[Group], Usage]:
        if (fewest := min(map(len, groups.values()))) < 2:
            raise InputError(f"An interval needs at least 2 prompts, not {fewest}.")
        # Under its own seed, so that no cached sample that chose an explanation also tests it.
        # Another model gets yet another, since two functions can look alike to the cache.
        seed = derive_seed(self._seed, "experiment", generator is self._generator)
        budget, measured = self._num_samples * sum(map(len, groups.values())), []
        with open_sampler(generator, self._trait, seed, budget, self._cache) as sampler:
            for name, prompts in groups.items():
                orders, scores = [(prompt, self._num_samples) for prompt in prompts], []
                for start in range(0, len(orders), _PROMPTS_AT_ONCE):
                    drawn = sampler.draw(orders[start : start + _PROMPTS_AT_ONCE])
                    scores += [self._trait._measure(scores_of(samples)) for samples in drawn]
                measured.append(Group(name, tuple(prompts), tuple(scores)))
        return measured, sampler.usage()

    def _effect(self, groups: list[Group], usage: Usage, *, paired: bool) -> Effect:
        treated, control, *original = groups
        low, high = self._trait._bounds if callable(self._trait._aggregate) else self._trait._range
        figures = difference(
            treated, control, paired=paired, confidence=self._confidence, span=high - low
        )
        return Effect(
            treated, control, *figures, self._confidence, next(iter(original), None), usage
        )


def _listed(prompts: Iterable[Any]) -> list[Any]:
    if isinstance(prompts, str | Mapping) or not isinstance(prompts, Iterable):
        raise InputError(f"Give a list of prompts, not {prompts!r:.60}.")
    return list(prompts)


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
    return [entry.word for entry in Explanations(results).summary().words[:top]]
