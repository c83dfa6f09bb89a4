"""The generator that proposes rewrites, and the way from its replies to clean sentences."""

import re
from collections.abc import Sequence
from typing import Any

import regex

from butfor._batch import object_fingerprint
from butfor._core.errors import InputError, ModelError
from butfor._core.seeds import derive_seed, fingerprint
from butfor._core.words import count_words
from butfor._decision.budget import Budget
from butfor._decision.natural.instructions import Example, instruction
from butfor._models.generator import FunctionBackend, generator_backend
from butfor._models.local.generator import HuggingFaceGenerator, LocalBackend
from butfor._models.local.loading import is_name
from butfor._models.requests import Draw, Output

DEFAULT_REWRITER = "HuggingFaceTB/SmolLM2-360M-Instruct"
_ANSWER_ONLY = "Reply with the missing last text alone, in the language of the text before it.\n\n"
_TEMPERATURES = (0.8, 1.0, 1.2)
"""Of each further draw for a sentence. A local model is sampled so unless the user set its own."""
_MIN_P = 0.1
"""Tokens far less likely than the best one are where a small model breaks the grammar."""
_BYTES_A_TOKEN, _SPARE_TOKENS = 3, 8
"""A generous guess at the length of a rewrite, after which a local model is stopped."""
_MOST_GROWTH = 8
"""A reply with more than twice the words and so many more is no edit of the sentence."""
_THOUGHTS = re.compile(r"\A.*</think>", re.DOTALL)
_ENDING = regex.compile(r"[\p{Terminal_Punctuation}…]*\Z")
_QUOTES = "\"'“”‘’`*"


class Rewriter:
    """It lives as long as its explainer, so a local model reads the examples only once."""

    def __init__(self, given: Any) -> None:
        self.given = given
        if given is None or is_name(given) or hasattr(given, "generation_config"):
            given = HuggingFaceGenerator(DEFAULT_REWRITER if given is None else given, chat=False)
        elif not callable(given):
            raise InputError(
                "rewriter must be a Hugging Face name, a generator or a function of a prompt, "
                f"not {type(given).__name__}."
            )
        self._backend = generator_backend(given)
        self.settings = self._backend.settings

    def fingerprint(self) -> str:
        known = self._backend.identity()
        is_function = isinstance(self._backend, FunctionBackend)
        return object_fingerprint(known) if is_function else fingerprint(known)

    def rewrites(
        self,
        asked: Example,
        examples: Sequence[tuple[str, str]],
        question: str | None,
        *,
        count: int,
        attempt: int,
        seed: int,
        budget: Budget,
    ) -> list[str]:
        """Up to `count` usable rewrites, with repeats."""
        budget.check()
        pattern = instruction(asked, examples, question)
        prompt = self._prompt(pattern, asked.before, attempt)
        draws = [Draw(prompt, derive_seed(seed, asked.before, attempt, i)) for i in range(count)]
        outputs: dict[int, Output] = {}
        for reply in self._backend.answers(draws):
            budget.record_call(reply.tokens)
            outputs |= reply.outputs
        label = pattern.rpartition("\n")[2]
        whole = [outputs[at].content for at in sorted(outputs) if not outputs[at].is_cut]
        cleaned = (_cleaned(reply, asked.before, label) for reply in _replies(whole, prompt, label))
        # A small model may just copy an example.
        shown = "" if any(asked.before in pair for pair in examples) else pattern
        return [text for text in cleaned if text and f": {text}\n" not in shown]

    def _prompt(self, pattern: str, sentence: str, attempt: int) -> Any:
        if not isinstance(self._backend, LocalBackend) or self.settings.get("chat") is not False:
            return pattern if self.settings.get("chat") is False else _ANSWER_ONLY + pattern
        return {
            "model": self.settings["model"],
            "prompt": pattern,
            "min_p": _MIN_P,
            "stop": ["\n"],
            "max_tokens": len(sentence.encode()) // _BYTES_A_TOKEN + _SPARE_TOKENS,
            "temperature": _TEMPERATURES[min(attempt, len(_TEMPERATURES) - 1)],
        }


def _replies(contents: Sequence[Any], prompt: Any, label: str) -> list[str]:
    """What was written in answer. Raises `ModelError` if nothing shows that the prompt was one."""
    given = [content for content in contents if content is not None]
    texts = [content for content in given if isinstance(content, str)]
    if given and not texts:
        raise ModelError(f"The rewriter must return one text, not {given[0]!r:.60}.")
    if not isinstance(prompt, str):
        return texts
    lines = prompt.count("\n")
    replies = [t for t in texts if not (t.count("\n") == lines and t.endswith(label))]
    if texts and not replies:
        raise ModelError(
            "The rewriter returned its prompt. A function gets a whole prompt, and returns only "
            "the new sentence. The old one is prompt.splitlines()[-2].partition(': ')[2]."
        )
    # Hugging Face's pipelines put the prompt before what they write.
    return [reply.removeprefix(prompt) for reply in replies]


def _cleaned(reply: str, sentence: str, label: str) -> str | None:
    """Without the chatter, quotes and label around it, and with the sentence's own ending."""
    lines = _THOUGHTS.sub("", reply).splitlines()
    lines = [line.strip() for line in lines if count_words(line) and not line.startswith("```")]
    heading = re.compile(rf"\W*{re.escape(label)}\**\s*", re.IGNORECASE)
    labelled = [line[found.end() :] for line in lines[:2] if (found := heading.match(line))]
    text = next((line for line in labelled + lines if line and not line.endswith(":")), "")
    if sentence[0] not in _QUOTES and text[:1] in _QUOTES:
        text = text.strip(_QUOTES)
    if not 0 < count_words(text) <= 2 * count_words(sentence) + _MOST_GROWTH:
        return None
    old, new = (_ENDING.search(one)[0] for one in (sentence, text))  # type: ignore[index]
    text = text.removesuffix(new) + old
    if sentence[0].islower() and not re.match(r"I\b|.[A-Z]", text):
        text = text[0].lower() + text[1:]
    return None if text.split() == sentence.split() else text
