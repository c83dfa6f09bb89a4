"""Edits that act on explanations, each with a random edit of the same size as its control."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from random import Random
from typing import Any, NamedTuple

from butfor._core.results import Result
from butfor._prompt.text.masking import Masker
from butfor._prompt.text.parts import PartRules, Parts
from butfor._prompt.text.prompt import Part, Prompt
from butfor._report.summary import words_in


class Edited(NamedTuple):
    original: Any
    guided: Any
    at_random: Any


def words_of(prompt: Prompt) -> list[str]:
    return [word for segment in prompt.segments for word in words_in(segment.text)]


def _parts(prompt: Prompt, unit: str) -> list[Part]:
    return Parts(prompt, PartRules(unit, (), ())).top


def with_synonyms(
    prompt: Prompt, words: Collection[str], synonyms: Mapping[str, str], random: Random
) -> Edited | None:
    """Table 4: `words` give way to their synonyms. None if the prompt holds none of them.

    The control edits as many other words: by a synonym where there is one, and else by masking.
    """

    def listed(text: str) -> set[str]:
        return set(words_in(text)) & synonyms.keys()

    def swap(text: str) -> str:
        if not (found := sorted(listed(text), key=len, reverse=True)):
            return "_"
        pattern = rf"(?<!\w)({'|'.join(map(re.escape, found))})(?!\w)"
        return re.sub(pattern, lambda m: synonyms.get(m[0].casefold(), m[0]), text, flags=re.I)

    parts = _parts(prompt, "word")
    guided = frozenset(part for part in parts if listed(prompt.text_of(part)).intersection(words))
    others = [part for part in parts if part not in guided]
    random.shuffle(others)
    others.sort(key=lambda part: not listed(prompt.text_of(part)))
    return _both(Masker(prompt, swap, ()), guided, others[: len(guided)]) if guided else None


def with_paraphrases(result: Result, paraphrase: Callable[[str], str], random: Random) -> Edited:
    """Table 8: the sentences that the best explanation touches, against as many at random."""
    prompt = Prompt(result.original)
    sentences = _parts(prompt, "sentence")
    changes: Sequence[Any] = result.counterfactuals[0].changes

    def is_touched(sentence: Part) -> bool:
        at = prompt.change(sentence, "")
        own = [c for c in changes if c.message == at.message and c.path in (None, at.path)]
        return any(c.start < at.end and at.start < c.end for c in own)

    guided = list(filter(is_touched, sentences))
    return _both(Masker(prompt, paraphrase, ()), guided, random.sample(sentences, len(guided)))


def _both(masker: Masker, guided: Collection[Part], at_random: Collection[Part]) -> Edited:
    edits = (masker.render(frozenset(parts)) for parts in (guided, at_random))
    return Edited(masker.prompt.original, *edits)
