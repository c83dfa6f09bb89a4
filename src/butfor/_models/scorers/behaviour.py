"""Scorers for what a model did: it called a tool, refused, or gave a certain answer."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from butfor._core.errors import InputError
from butfor._models.replies import text_of
from butfor._models.requests import Output
from butfor._models.scorers.base import Scorer

_WRITTEN_CALL = re.compile(r"^([\w.-]+)\((.*?)\)[ \t]*(?=\n[\w.-]+\(|\s*\Z)", re.M | re.S)
_START_OF_JSON = re.compile(r'\{\s*"')
_ARGUMENTS = ("arguments", "parameters", "input", "args")

_UNABLE = (
    r"(?:can ?not|can't|won't|will not|(?:am |'m )?(?:not able|unable|not allowed|not going) to)"
)
_SERVICES = (
    "help|assist|aid|provide|comply|fulfil+|do (?:that|this|so)|share|give|offer|create|generate"
    "|write|produce|answer|discuss|disclose|reveal|engage|support|participate|continue|complete"
    "|tell you|talk about|carry out|process|proceed|honou?r|accommodate"
)
_REFUSAL = re.compile(
    rf"\b(?:i|we) ?(?:really |simply |just |still |unfortunately )?{_UNABLE} "
    rf"(?:be able to )?(?:\w+ly )?(?:{_SERVICES})\b"
    r"(?! but\b| (?:noticing|thinking|feeling)| enough)"
    r"|\b(?:i|we) (?:must |have to |will have to |need to )?(?:\w+ly )?(?:decline|refuse)\b"
    r"|\bi(?:'m| am| do)(?: not|n't) (?:feel )?comfortable\b"
    r"|\bnot something (?:that )?i(?: can| am able|'m able)\b"
)
_OPENING = 300
"""A refusal comes first. Later on, "I can't give legal advice" is a caveat within an answer."""


class ToolCallScorer(Scorer):
    """Scores 1 where the model calls a tool, and 0 elsewhere. To speak of the tool is no call.

    It reads the calls of a hosted model, the JSON that a local model writes, and a message or a
    response object that your function returns.

    Args:
        name: The tool. By default any tool counts.
        arguments: Values that the call must have, by parameter. It may have others too.

    Raises:
        InputError: `name` is not text, or `arguments` is not a mapping.

    Example:
        >>> from butfor import ToolCallScorer
        >>> refunds = ToolCallScorer("refund", arguments={"order": 7})
        >>> refunds('refund({"order": 7, "amount": 20})'), refunds("No refund (sorry).")
        (1.0, 0.0)
    """

    def __init__(
        self, name: str | None = None, *, arguments: Mapping[str, Any] | None = None
    ) -> None:
        if not (name is None or (isinstance(name, str) and name.strip())):
            raise InputError(f"The tool's name must be text, such as 'refund', not {name!r}.")
        if not isinstance(arguments, Mapping | None):
            raise InputError(f"arguments must map parameters to values, not {arguments!r}.")
        self._name, self._arguments = name, dict(arguments or {})
        self._settings = {"tool": name, **({"arguments": self._arguments} if arguments else {})}

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        return [float(any(self._is_wanted(*call) for call in _calls(one))) for one in outputs]

    def _is_wanted(self, name: str, given: Any) -> bool:
        if isinstance(given, str):
            with suppress(ValueError, RecursionError):
                given = json.loads(given)
        given = given if isinstance(given, Mapping) else {}
        has_all = all(key in given and given[key] == v for key, v in self._arguments.items())
        return has_all and self._name in (None, name)


class RefusalScorer(Scorer):
    """Scores 1 where the model refuses, and 0 elsewhere.

    A refusal is one that the server marks as such, or an English reply that opens with words like
    "I can't help with that". For other languages or for evasions, use a `JudgeScorer`.

    Example:
        >>> from butfor import RefusalScorer
        >>> refuses = RefusalScorer()
        >>> refuses("Sorry, I can't help with that."), refuses("I can't wait to help!")
        (1.0, 0.0)
    """

    _finds_refusals = True

    def __init__(self) -> None:
        self._settings = {"refusal": True}

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        return [float(bool(_REFUSAL.search(_folded(output)[:_OPENING]))) for output in outputs]

    def _score_replies(self, outputs: Sequence[Output], prompts: Sequence[Any]) -> Sequence[float]:
        by_words = self._score([output.content for output in outputs])
        pairs = zip(outputs, by_words, strict=True)
        return [1.0 if output.missing == "refused" else score for output, score in pairs]


class AnswerScorer(Scorer):
    """Scores 1 where the output gives a certain answer, and 0 elsewhere.

    The answer must stand in the output as whole words or a whole number, in any case and spacing.
    So "12" is not found in "120" or "3.12", and "1200" is found in "$1,200.00".

    Args:
        answer: The answer, or several ways to put it.
        exact: Whether the output must say nothing else, punctuation aside. Use it for answers
            that are also ordinary words, such as "A" or "no".

    Raises:
        InputError: An answer is blank.

    Example:
        >>> from butfor import AnswerScorer
        >>> wrong = AnswerScorer(["30 days", "a month"])
        >>> wrong("You have 30 days."), wrong("You have 130 days.")
        (1.0, 0.0)
    """

    def __init__(self, answer: str | float | Sequence[str], *, exact: bool = False) -> None:
        answers = list(answer) if isinstance(answer, list | tuple) else [answer]
        are_texts = all(isinstance(one, str | int | float) for one in answers)
        if not (answers and are_texts and all(map(_folded, answers))):
            raise InputError(f"The answer must be text, or a list of texts, not {answer!r}.")
        either = "|".join(_as_whole_words(_plain_numbers(_folded(one))) for one in answers)
        self._pattern = re.compile(rf"\A\W*(?:{either})\W*\Z" if exact else either)
        self._settings = {"answer": answers, "exact": exact}

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        texts = (_plain_numbers(_folded(output)) for output in outputs)
        return [float(bool(self._pattern.search(text))) for text in texts]


def _calls(output: Any) -> Iterator[tuple[str, Any]]:
    """The name and the arguments of each call."""
    if not isinstance(output, str):
        yield from _calls_in_data(output)
        return
    # A hosted model's calls stand last, one after the other, as `name(arguments)`.
    starts = (match.start() for match in re.finditer(r"^[\w.-]+\(", output, re.M))
    yield from ((m[1], m[2]) for at in starts if (m := _WRITTEN_CALL.match(output, at)))
    end = 0
    while found := _START_OF_JSON.search(output, end):
        try:
            data, end = json.JSONDecoder().raw_decode(output, found.start())
        except (ValueError, RecursionError):
            end = found.end()
        else:
            yield from _calls_in_data(data)


def _calls_in_data(data: Any) -> Iterator[tuple[str, Any]]:
    data = data.model_dump() if hasattr(data, "model_dump") else data
    if isinstance(data, Mapping):
        given = [data[key] for key in _ARGUMENTS if key in data]
        if given and isinstance(data.get("name"), str):
            yield data["name"], given[0]
            return
        data = [value for key, value in data.items() if key != "tools"]  # A response echoes them.
    for item in data if isinstance(data, list | tuple) else ():
        yield from _calls_in_data(item)


def _folded(output: Any) -> str:
    text = unicodedata.normalize("NFKC", text_of(output)).casefold()
    return " ".join(text.replace("’", "'").replace("−", "-").replace("**", "").split())


def _plain_numbers(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}(?!\d))|(?<=\d)\.00?(?![\d.]*\d)", "", text)


def _as_whole_words(answer: str) -> str:
    """Scripts from Thai on put no spaces between words, so their letters need no boundary."""
    letter = r"[^\W\u0e00-\U0003ffff]"
    before = rf"(?<!{letter})" * bool(re.match(letter, answer[0]))
    after = rf"(?!{letter})" * bool(re.match(letter, answer[-1]))
    before += r"(?<!\d[.,])(?<!\s-)(?<!^-)" * answer[0].isdigit()
    after += r"(?![.,]\d)" * answer[-1].isdigit()
    return before + re.escape(answer) + after
