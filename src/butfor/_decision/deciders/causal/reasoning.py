"""The reasoning that a model writes before it decides, regenerated greedily for each candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from butfor._core.spans import shared_length
from butfor._decision.deciders.causal.prompting import Prompting
from butfor._decision.deciders.causal.reader import Reader

_LONGEST_MATCH = 4
_LONGEST_DRAFT = 64


class Fork(NamedTuple):
    """A place in some reasoning where another token would have led to the target."""

    margin: float
    """That token's logit, less the chosen one's."""
    position: int
    token: int


@dataclass
class Reasoning:
    context: list[int]
    tokens: list[int] = field(default_factory=list)
    text: str = ""
    reached: bool = False
    """Whether it came to the text that precedes the decision."""
    overflowed: bool = False
    fork: Fork | None = None
    draft_length: int = _LONGEST_DRAFT

    @property
    def ids(self) -> list[int]:
        return self.context + self.tokens


class Reasoner:
    """Greedy generation by draft and verify.

    A small edit changes little of the reasoning, so earlier reasoning serves as a draft. One pass
    checks a whole draft, and only tokens that the model itself ranks first are kept.
    """

    def __init__(self, prompting: Prompting, ends: set[int], limit: int, room: int) -> None:
        self._prompting, self._ends, self._limit, self._room = prompting, ends, limit, room
        self._drafts: dict[tuple[int, ...], list[int]] = {}
        self.forks: dict[int, list[int]] = {}
        """For a token, those that led to the target when they were written after it."""

    def complete(
        self, reader: Reader, rows: Sequence[Reasoning], *, learn: bool = True
    ) -> Iterator[tuple[list[int], Reader]]:
        """Write on until each row reaches the marker, an end token or the limit.

        Yields the rows that reach the marker as they do, with a reader that holds them.
        """
        numbers = list(range(len(rows)))
        while active := [rows[number] for number in numbers]:
            drafts = [self._draft(row) for row in active]
            tokens = [row.ids + draft for row, draft in zip(active, drafts, strict=True)]
            wanted = [range(len(r.ids) - 1, len(t)) for r, t in zip(active, tokens, strict=True)]
            steps = zip(active, drafts, reader.logits(tokens, wanted), strict=True)
            going = [i for i, step in enumerate(steps) if self._advance(*step)]
            if reached := [i for i, row in enumerate(active) if row.reached]:
                yield [numbers[i] for i in reached], reader.select(reached)
            if going and len(going) < len(active):
                reader = reader.select(going)
            numbers = [numbers[i] for i in going]
        for row in rows if learn else ():
            self._remember(row)

    def _draft(self, row: Reasoning) -> list[int]:
        room = min(self._limit - len(row.tokens), self._room - len(row.ids)) - 1
        history = (-1, *row.tokens)
        for length in range(_LONGEST_MATCH, 0, -1):
            if draft := self._drafts.get(history[-length:]):
                return draft[: max(min(row.draft_length, room), 0)]
        return []

    def _remember(self, row: Reasoning) -> None:
        history = (-1, *row.tokens)
        for end in range(1, len(history)):
            for length in range(1, min(_LONGEST_MATCH, end) + 1):
                if (key := history[end - length : end]) not in self._drafts:
                    self._drafts[key] = list(history[end : end + _LONGEST_DRAFT])

    def _advance(self, row: Reasoning, draft: list[int], logits: Tensor) -> bool:
        """Keep the draft as far as it was right, and the model's next token. True to go on."""
        best, chosen = (values.tolist() for values in logits.max(-1))
        agreed = shared_length(draft, chosen)
        row.draft_length = max(8, 2 * agreed)
        marker, start = self._prompting.marker, len(row.tokens)
        may_end = marker in self._prompting.decode(row.tokens + chosen[: agreed + 1])
        for step, token in enumerate(chosen[: agreed + 1]):
            row.overflowed = not abs(best[step]) < float("inf")
            if row.overflowed or token in self._ends:
                break
            self._note_fork(row, token, logits[step], best[step])
            row.tokens.append(token)
            if may_end and self._close(row):
                return False
        stopped = len(row.tokens) - start <= agreed
        if stopped or len(row.tokens) >= self._limit or len(row.ids) >= self._room:
            row.text = self._prompting.decode(row.tokens)
            return False
        return True

    def _note_fork(self, row: Reasoning, chosen: int, logits: Tensor, best: float) -> None:
        previous = row.tokens[-1] if row.tokens else -1
        for token in self.forks.get(previous, ()):
            fork = Fork(float(logits[token]) - best, len(row.tokens), token)
            if token != chosen and (row.fork is None or fork > row.fork):
                row.fork = fork

    def _close(self, row: Reasoning) -> bool:
        written, marker, beyond = self._prompting.decode(row.tokens).partition(
            self._prompting.marker
        )
        if marker:
            row.text, row.reached = written + marker, True
            if beyond:  # The last token ran past the marker.
                row.tokens, row.fork = self._prompting.plain_ids(row.text), None
        return row.reached
