"""Decoding that is held to the form of an answer, for a planner that has strayed from it."""

import math
import re
from collections.abc import Sequence
from typing import Any

from butfor.driving._scenes.answers import (
    DECISION_LEAD,
    INTENTIONS,
    TRAJECTORY_LEAD,
    Plan,
    before_intention,
    read_intention,
)

_UNITS = ("[0-9]", r"\.", "[0-9]", "[0-9]")
_LEADING_DIGITS = (("[1-9]?",), ("1?", "[0-9]?"), ("1?", "[0-9]?"), ("[12]?", "[0-9]?"))
"""Of x, after each second; y has none. No car gets further, and every answer comes to an end."""
_REACH_X, _REACH_Y = (100, 200, 200, 300), 10
"""In metres: the first numbers that those digits cannot write."""
_LONGEST_RAMBLE = 400
"""In characters: what is kept of reasoning that never decides, so that the rest has room."""


def has_strayed(plan: Plan) -> bool:
    """Digits that run together, as in 9604.1, can be read, but are no more of a plan for that."""
    if plan.intention is None or plan.trajectory is None:
        return True
    points = zip(plan.trajectory, _REACH_X, strict=True)
    return any(abs(x) >= reach or abs(y) >= _REACH_Y for (x, y), reach in points)


class Form:
    """The rest of one answer: its intention, if that was unreadable, and its trajectory."""

    def __init__(self, written: str) -> None:
        self.intention = read_intention(written)
        reasoning = before_intention(written)
        if reasoning is None:
            kept = written.partition("Final Answer")[0][:_LONGEST_RAMBLE].rstrip()
            reasoning = f"{kept}\nFinal Answer:\n  - "
        self.start, self.rest = reasoning + DECISION_LEAD, ""
        choices = range(len(INTENTIONS)) if self.intention is None else [self.intention]
        forms = list(map(_characters, choices))
        self._whole = re.compile("|".join(map("".join, forms)))
        self._begun = re.compile("|".join("".join(rf"(?:{c}|\Z)" for c in form) for form in forms))

    @property
    def is_whole(self) -> bool:
        return bool(self._whole.fullmatch(self.rest))

    def allows(self, piece: str) -> bool:
        return bool(piece and self._begun.fullmatch(self.rest + piece))


class Forcer:
    """For `generate`: each row takes the likeliest token that its form allows."""

    def __init__(self, forms: Sequence[Form], pieces: Sequence[str]) -> None:
        self._forms, self._pieces = forms, pieces
        self._ended = [False] * len(forms)

    def __call__(self, ids: Any, scores: Any) -> Any:
        forced = scores.new_full(scores.shape, -math.inf)
        for row, form in enumerate(self._forms):
            ranked = [] if self._ended[row] else self._ranked(scores[row])
            token = next((token for token in ranked if form.allows(self._pieces[token])), None)
            form.rest += "" if token is None else self._pieces[token]
            forced[row, token or 0] = 0
            self._ended[row] = token is None or form.is_whole
        return forced

    def has_ended(self, ids: Any, scores: Any, **_: Any) -> Any:
        return ids.new_tensor(self._ended).bool()

    def _ranked(self, scores: Any) -> list[int]:
        """A model may have more outputs than its tokenizer has tokens."""
        return list(scores[: len(self._pieces)].argsort(descending=True, stable=True).tolist())


def token_pieces(tokenizer: Any) -> list[str]:
    """The text that each token adds. Decoded alone, a token may lose its leading space."""
    anchor = tokenizer.encode("0", add_special_tokens=False)
    rows = [anchor, *([*anchor, token] for token in range(len(tokenizer)))]
    before, *texts = tokenizer.batch_decode(
        rows, skip_special_tokens=True, clean_up_tokenization_spaces=False
    )
    return [text.removeprefix(before) for text in texts]


def _characters(intention: int) -> list[str]:
    """A pattern for each character of the answer, from its digit on."""
    points: list[str] = []
    for leading in _LEADING_DIGITS:
        points += [",", " "] if points else []
        points += [r"\(", "-?", *leading, *_UNITS, ",", "-?", *_UNITS, r"\)"]
    words = f'{intention}: {INTENTIONS[intention]}"\n  - {TRAJECTORY_LEAD}'
    return [*map(re.escape, words), *points, r"\]", '"']
