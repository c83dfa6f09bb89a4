"""The search over slot values. It needs no gradients, and can do without probabilities."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

from butfor._decision.options import SlotOptions
from butfor._decision.search.beam import beam_search
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.search.moves import Move, SlotMoves
from butfor._decision.search.shrinking import shrink
from butfor._decision.search.words import WordProposer
from butfor._decision.templates.form import Edit


class _Breadth(NamedTuple):
    grid_share: int
    """The finer grids get one part in so many of the budget."""
    peaks: int
    zooms: int
    """Around so many of the best values, the step is halved so many times."""
    beam_moves: int
    beam_width: int
    round: int
    """The edits that are tried before the search looks for a flip."""


_THOROUGH_SAMPLES = 2000
"""With this many to spend, the search looks closely and compares its answers."""
_THOROUGH = _Breadth(grid_share=5, peaks=3, zooms=12, beam_moves=96, beam_width=3, round=32)
_QUICK = _Breadth(grid_share=16, peaks=1, zooms=3, beam_moves=16, beam_width=2, round=8)
_KEPT_A_GRID = 2
"""The best values of each grid that later stages combine; its others mostly lie beside them."""
_MOST_PAIRED = 400
"""Moves that are paired. Their 80,000 pairs are more than any budget, and still quick to sort."""
_WORST_GAIN = -50
"""An unusable answer has an infinite loss, which would hide what its partner in a pair gains."""
_GAIN_DECIMALS = 3
"""Gains that agree this far are ties, which the moves' ranks break."""
_SHARE_TO_FIND, _SHARE_TO_IMPROVE = 2, 8
"""Pairs and random edits get one part in so many of what is left; less, once an answer is known."""
_DRAWS_AN_EDIT = 4
"""Checks may refuse most random edits, so drawing must end even if none is valid."""


class SlotSearch:
    def __init__(self, evaluator: Evaluator, options: SlotOptions, seed: int) -> None:
        self._evaluator, self._form, self._options = evaluator, evaluator.form, options
        self._is_thorough = evaluator.budget.max_samples >= _THOROUGH_SAMPLES
        self._breadth = _THOROUGH if self._is_thorough else _QUICK
        self._slots = SlotMoves(evaluator.form)
        self._edit = self._slots.edit
        self._words = WordProposer(evaluator, options.words)
        self._seed = seed

    @cached_property
    def _moves(self) -> list[Move]:
        """The coarse moves, joined later by finer ones that did well."""
        return self._slots.coarse(self._slots.names, close=self._is_thorough)

    def find(self, known: Edit | None = None) -> Edit | None:
        """The smallest answer in reach, or `known` if none changes fewer slots.

        Each stage runs only while it could still give an answer with fewer changes.
        """
        stages = [
            (1, self._singles),
            (1, self._fine_singles),
            (1 if self._form.texts else 2, self._beam),
            (2, self._pairs),
            (2, self._random),
        ]
        best = known
        for least, stage in stages:
            to_beat = self._evaluator.size(best).changes if best else self._options.max_changes + 1
            if least < to_beat and (found := self._smallest(stage(to_beat - 1))):
                best = found if self._evaluator.size(found).changes < to_beat else best
        return best

    def _singles(self, most: int) -> list[Edit]:
        return self._flipping(self._moves)

    def _fine_singles(self, most: int) -> list[Edit]:
        """Ever finer grids, for decisions that flip only in a band, then the best margin's area."""
        allowance = self._evaluator.budget.max_samples // self._breadth.grid_share
        for moves in self._slots.grids(allowance):
            if flips := self._flipping(moves):
                return flips
            self._moves += [m for m in self._ranked(moves)[:_KEPT_A_GRID] if self._gain(m) > 0]
        return self._zoom(self._ranked(self._moves)[: self._breadth.peaks])

    def _zoom(self, peaks: Iterable[Move]) -> list[Edit]:
        for peak in peaks:
            zooms = self._breadth.zooms if self._gain(peak) > 0 else 0
            for radius in self._slots.radii(peak, zooms):
                nearby = self._slots.around(peak, radius)
                if flips := self._flipping(nearby):
                    return flips
                peak = self._ranked([peak, *nearby])[0]
            self._moves.append(peak)
        return []

    def _beam(self, most: int) -> list[Edit]:
        moves = self._ranked(self._moves)[: self._breadth.beam_moves]

        def propose(edit: Edit) -> Iterator[Iterable[Edit | None]]:
            fresh = [move for move in moves if move.name not in edit.slots]
            size = self._breadth.round
            for start in range(0, len(fresh), size):
                yield [self._edit([move], edit) for move in fresh[start : start + size]]
            yield from self._words.propose(edit)

        return beam_search(self._evaluator, propose, width=self._breadth.beam_width, depth=most)

    def _pairs(self, most: int) -> list[Edit]:
        """Slots that must move together may do nothing alone, so every pair is in question."""
        moves = self._ranked(self._moves)[:_MOST_PAIRED]
        gains = {move: max(self._gain(move), _WORST_GAIN) for move in moves}
        pairs = [(a, b) for a, b in combinations(moves, 2) if a.name != b.name]
        pairs.sort(key=lambda p: _order(gains[p[0]] + gains[p[1]], p[0].rank + p[1].rank))
        edits = (self._edit(pair) for pair in [*self._slots.linked_pairs(), *pairs])
        return self._first_flips(edits, self._evaluator.budget.left // _SHARE_TO_FIND)

    def _random(self, most: int) -> list[Edit]:
        """Random values in many slots at once. One such text tries all of its pairs and triples."""
        names, generator = self._slots.names, random.Random(self._seed)
        if len(names) < 2:
            return []
        # Mostly few slots, which shrink quickly; now and then half or all of them.
        sizes = [min(size, len(names)) for size in (2, 2, 3, (len(names) + 3) // 2, len(names))]

        def draw() -> Edit | None:
            chosen = generator.sample(names, generator.choice(sizes))
            return self._edit([self._slots.random(name, generator) for name in chosen])

        share = _SHARE_TO_FIND if most == self._options.max_changes else _SHARE_TO_IMPROVE
        allowance = self._evaluator.budget.left // share
        return self._first_flips((draw() for _ in range(_DRAWS_AN_EDIT * allowance)), allowance)

    def _first_flips(self, edits: Iterable[Edit | None], allowance: int) -> list[Edit]:
        valid = islice(filter(None, edits), allowance)
        while some := list(islice(valid, self._breadth.round)):
            if flips := self._evaluator.flipping(some):
                return flips
        return []

    def _smallest(self, flips: Sequence[Edit]) -> Edit | None:
        """Shrink the nearest flip, then each other that might end up nearer still."""
        if not flips:
            return None
        evaluator, best = self._evaluator, shrink(self._evaluator, flips[0])
        seen = {evaluator.signature(flips[0])}
        for flip in flips[1:] if self._is_thorough else ():
            if evaluator.signature(flip) not in seen and (rival := self._within(flip, best)):
                best = min(best, shrink(evaluator, rival), key=evaluator.size)
            seen.add(evaluator.signature(flip))
        return self._nearest_digit(best) if self._is_thorough else best

    def _nearest_digit(self, best: Edit) -> Edit:
        """A flip that one more step undoes hangs on a digit, and may recur nearer the original."""
        evaluator = self._evaluator
        for name, text in best.slots.items():
            beyond = self._slots.beyond(name, text)
            further = evaluator.evaluate(self._edit([move], best) for move in beyond)
            if further and not evaluator.flips(further[0].text):
                near = self._flipping(self._slots.digits(name), best)
                best = min([best, *near], key=evaluator.size)
        return best

    def _within(self, flip: Edit, best: Edit) -> Edit | None:
        """One sample tells whether a single number can flip within the best distance so far."""
        (name, text), *others = flip.slots.items()
        bound, number = self._evaluator.size(best), self._form.numbers.get(name)
        if others or number is None:
            return flip if self._evaluator.size(flip) < bound else None
        reach = int(bound.distance * number.span)
        steps = self._form.starts[name] + max(-reach, min(reach, self._form.shift(name, text)))
        found = self._flipping([Move(name, number.from_steps(steps))])
        return found[0] if found else None

    def _flipping(self, moves: Iterable[Move], base: Edit | None = None) -> list[Edit]:
        return self._evaluator.flipping(self._edit([move], base) for move in moves)

    def _gain(self, move: Move) -> float:
        """What a move did for the margin alone; nothing, if it could not be made alone."""
        edit, evaluator = self._edit([move]), self._evaluator
        if edit is None or edit.text not in evaluator.decisions:
            return 0.0
        return evaluator.margin(edit.text) - evaluator.margin(self._form.text)

    def _ranked(self, moves: Iterable[Move]) -> list[Move]:
        return sorted(dict.fromkeys(moves), key=lambda m: _order(self._gain(m), m.rank))


def _order(gain: float, rank: int) -> tuple[float, int]:
    return -round(gain, _GAIN_DECIMALS), rank
