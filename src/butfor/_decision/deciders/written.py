"""The label in what a hosted model wrote, and the chance that it gave each label there."""

import math
import re
from collections.abc import Sequence

from butfor._models.requests import WrittenToken

_DECORATION = " \t\r\n\"'`*_[(:"
"""The white space, quotes and markup that may stand before a label."""
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\w))+[.!?]?")
_VERDICT = re.compile(r"(?:\b(?:is|was|be|as)\b|['’]s\b|[:=])(?:\s+[a-z]+ly\b)?", re.IGNORECASE)
_DOUBT = re.compile(
    r"\b(?:not|no|nothing|never|neither|nor|cannot|whether|if|unless|or|hardly|barely|scarcely"
    r"|rarely|only|partly|wrongly|falsely|unlikely|doubt|unclear)\b|n['’]t\b|\?",
    re.IGNORECASE,
)


class WrittenLabels:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = [name.strip() for name in names]

    def first(self, answer: str) -> int | None:
        """The longest label that the answer begins with, as a whole word in any case."""
        answer = answer.lstrip(_DECORATION)
        for flags in (re.NOFLAG, re.IGNORECASE):
            for name in sorted(self.names, key=len, reverse=True):
                if re.match(rf"{re.escape(name)}(?!\w)", answer, flags):
                    return self.names.index(name)
        return None

    def stated_at(self, answer: str) -> int | None:
        """Where the label of "This review is positive." or "Verdict: spam" begins.

        It must end a sentence that is free of doubt, and no sentence may state another.
        """
        stated: dict[int, int] = {}
        for sentence in _SENTENCE.finditer(answer):
            for verdict in _VERDICT.finditer(answer, *sentence.span()):
                rest = answer[verdict.end() : sentence.end()].lstrip(_DECORATION)
                if (label := self.first(rest)) is None:
                    continue
                lead, tail = (
                    answer[sentence.start() : verdict.end()],
                    rest[len(self.names[label]) :],
                )
                if _DOUBT.search(lead + tail):
                    return None
                if re.match(r"\W*$|\W*\s(?:because|since)\b", tail):
                    stated.setdefault(label, verdict.end())
        return next(iter(stated.values())) if len(stated) == 1 else None

    def weights(self, steps: Sequence[WrittenToken], answer: str, start: int) -> list[float]:
        """Follow the tokens from `start`, and credit each alternative that fits only one label.

        The tokens can begin with reasoning that the answer lacks.
        """
        weights, written, chance = [0.0] * len(self.names), "", 1.0
        if (lead := _lead("".join(step.text for step in steps), answer, start)) is None:
            return weights
        for step in steps:
            for token, logprob in step.logprobs.items():
                if len(labels := self._fitting(written + token, lead) or []) == 1:
                    weights[labels[0]] += chance * math.exp(min(logprob, 0))
            written += step.text
            if (open_labels := self._fitting(written, lead)) is not None:
                if len(open_labels) < 2:
                    break
                chance *= math.exp(min(step.logprobs.get(step.text, 0), 0))
        return weights

    def _fitting(self, text: str, lead: str) -> list[int] | None:
        """The labels that a text could go on to spell, or None before the answer starts."""
        answer = text[len(lead) :].lstrip(_DECORATION).casefold()
        if not (answer and text.startswith(lead)):
            return None
        begun = [i for i, name in enumerate(self.names) if name.casefold().startswith(answer)]
        spelled = self.first(answer)
        return begun or ([] if spelled is None else [spelled])


def _lead(tokens: str, answer: str, start: int) -> str | None:
    """The tokens' text up to where the answer has `start`, or None if the two do not match."""
    before = answer[:start].strip()
    if (at := tokens.rfind(answer.strip())) >= 0:
        return (tokens[:at] + before).rstrip()
    # Servers spell a token that is half a character in their own ways, and some list only a few.
    if not before:
        return "" if tokens.lstrip()[:1] == answer.lstrip()[:1] else None
    last = before.split()[-1]
    at = tokens.rfind(last) if before.count(last) == tokens.count(last) else -1
    return tokens[: at + len(last)] if at >= 0 else None
