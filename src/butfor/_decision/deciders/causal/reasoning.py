"""The reasoning that a model writes before it decides, regenerated greedily for each candidate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from butfor._core.spans import shared_length
from butfor._decision.deciders.causal.prefix_cache import PrefixCache
from butfor._decision.deciders.causal.prompting import Prompting

START = -1
"""Stands for the token before the first."""
_LONGEST_MATCH = 4
"""A draft is what followed the same last tokens before. More than this many seldom tell more."""
_SHORTEST_DRAFT, _LONGEST_DRAFT = 8, 64
"""A draft is twice as long as the last one was right, since its wrong tokens are wasted work."""


class Branch(NamedTuple):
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
    branch: Branch | None = None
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
        self.branches: dict[int, list[int]] = {}
        """For a token, those that led to the target when they were written after it."""

    def complete(
        self, cache: PrefixCache, rows: Sequence[Reasoning], *, learn: bool = True
    ) -> Iterator[tuple[list[int], PrefixCache]]:
        """Write on until each row reaches the marker, an end token or the limit.

        Yields the rows that reach the marker as they do, with a cache that holds them.
        """
        numbers = list(range(len(rows)))
        while active := [rows[number] for number in numbers]:
            drafts = [self._draft(row) for row in active]
            tokens = [row.ids + draft for row, draft in zip(active, drafts, strict=True)]
            wanted = [range(len(r.ids) - 1, len(t)) for r, t in zip(active, tokens, strict=True)]
            steps = zip(active, drafts, cache.logits(tokens, wanted), strict=True)
            going = [i for i, step in enumerate(steps) if self._advance(*step)]
            if reached := [i for i, row in enumerate(active) if row.reached]:
                yield [numbers[i] for i in reached], cache.select(reached)
            if going and len(going) < len(active):
                cache = cache.select(going)
            numbers = [numbers[i] for i in going]
        for row in rows if learn else ():
            self._remember(row)

    def _draft(self, row: Reasoning) -> list[int]:
        room = min(self._limit - len(row.tokens), self._room - len(row.ids)) - 1
        history = (START, *row.tokens)
        for length in range(_LONGEST_MATCH, 0, -1):
            if draft := self._drafts.get(history[-length:]):
                return draft[: max(min(row.draft_length, room), 0)]
        return []

    def _remember(self, row: Reasoning) -> None:
        history = (START, *row.tokens)
        for end in range(1, len(history)):
            for length in range(1, min(_LONGEST_MATCH, end) + 1):
                if (key := history[end - length : end]) not in self._drafts:
                    self._drafts[key] = list(history[end : end + _LONGEST_DRAFT])

    def _advance(self, row: Reasoning, draft: list[int], logits: Tensor) -> bool:
        """Keep the draft as far as it was right, and the model's next token. True to go on."""
        best, chosen = (values.tolist() for values in logits.max(-1))
        agreed = shared_length(draft, chosen)
        row.draft_length = max(_SHORTEST_DRAFT, 2 * agreed)
        marker, start = self._prompting.marker, len(row.tokens)
        may_end = marker in self._prompting.decode(row.tokens + chosen[: agreed + 1])
        for step, token in enumerate(chosen[: agreed + 1]):
            row.overflowed = not abs(best[step]) < float("inf")
            if row.overflowed or token in self._ends:
                break
            self._note_branch(row, token, logits[step], best[step])
            row.tokens.append(token)
            if may_end and self._close(row):
                return False
        stopped = len(row.tokens) - start <= agreed
        if stopped or len(row.tokens) >= self._limit or len(row.ids) >= self._room:
            row.text = self._prompting.decode(row.tokens)
            return False
        return True

    def _note_branch(self, row: Reasoning, chosen: int, logits: Tensor, best: float) -> None:
        previous = row.tokens[-1] if row.tokens else START
        for token in self.branches.get(previous, ()):
            branch = Branch(float(logits[token]) - best, len(row.tokens), token)
            if token != chosen and (row.branch is None or branch > row.branch):
                row.branch = branch

    def _close(self, row: Reasoning) -> bool:
        text = self._prompting.decode(row.tokens)
        written, marker, beyond = text.partition(self._prompting.marker)
        if marker:
            row.text, row.reached = written + marker, True
            if beyond:  # The last token ran past the marker.
                row.tokens, row.branch = self._prompting.plain_ids(row.text), None
        return row.reached
