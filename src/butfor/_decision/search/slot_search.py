"""The search over slot values. It needs no gradients, and can do without probabilities."""

import random
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice

from butfor._decision.options import SlotOptions
from butfor._decision.search.beam import climb
from butfor._decision.search.evaluator import Judge
from butfor._decision.search.probes import Move, Probes
from butfor._decision.search.shrinking import shrink
from butfor._decision.search.words import WordProposer
from butfor._decision.templates.form import Edit
from butfor._decision.templates.slots import Number

_AMPLE = 2000
"""With this many samples to spend, the search looks closely and compares its answers."""
_ROUND = 32


class SlotSearch:
    def __init__(self, judge: Judge, options: SlotOptions, seed: int) -> None:
        self._judge, self._form, self._options = judge, judge.form, options
        self._ample = judge.budget.max_samples >= _AMPLE
        self._probes = Probes(judge.form)
        self._words = WordProposer(judge, options.words)
        self._seed = seed

    @cached_property
    def _moves(self) -> list[Move]:
        """The coarse probes, joined later by finer ones that did well."""
        return self._probes.coarse(close=self._ample)

    def find(self, known: Edit | None = None) -> Edit | None:
        """The smallest answer in reach, or `known` if none changes fewer slots.

        Each stage runs only while it could still give an answer with fewer changes.
        """
        stages = [
            (1, self._singles),
            (1, self._fine_singles),
            (1 if self._words.names else 2, self._beam),
            (2, self._pairs),
            (2, self._scatter),
        ]
        best = known
        for least, stage in stages:
            to_beat = self._judge.cost(best).changes if best else self._options.max_changes + 1
            if least < to_beat and (found := self._smallest(stage(to_beat - 1))):
                best = found if self._judge.cost(found).changes < to_beat else best
        return best

    def _singles(self, most: int) -> list[Edit]:
        return self._judge.flipping(self._edit([move]) for move in self._moves)

    def _fine_singles(self, most: int) -> list[Edit]:
        """Ever finer grids, for decisions that flip only in a band, then the best margin's area."""
        allowance = self._judge.budget.max_samples // (5 if self._ample else 16)
        for moves in self._probes.grids(allowance):
            if flips := self._judge.flipping(self._edit([move]) for move in moves):
                return flips
            self._moves += [move for move in self._ranked(moves)[:2] if self._gain(move) > 0]
        return self._zoom(self._ranked(self._moves)[: 3 if self._ample else 1])

    def _zoom(self, peaks: Iterable[Move]) -> list[Edit]:
        for peak in peaks:
            for radius in self._probes.radii(peak, 12 if self._ample else 3) * (
                self._gain(peak) > 0
            ):
                nearby = self._probes.around(peak, radius)
                if flips := self._judge.flipping(self._edit([move]) for move in nearby):
                    return flips
                peak = self._ranked([peak, *nearby])[0]
            self._moves.append(peak)
        return []

    def _beam(self, most: int) -> list[Edit]:
        moves = self._ranked(self._moves)[: 96 if self._ample else 16]

        def propose(edit: Edit) -> Iterator[Iterable[Edit | None]]:
            fresh = [move for move in moves if move.name not in edit.slots]
            size = _ROUND if self._ample else 8
            for start in range(0, len(fresh), size):
                yield [self._edit([move], edit) for move in fresh[start : start + size]]
            yield from self._words.propose(edit)

        return climb(self._judge, propose, width=3 if self._ample else 2, depth=most)

    def _pairs(self, most: int) -> list[Edit]:
        """Slots that must move together may do nothing alone, so every pair is in question."""
        moves = self._ranked(self._moves)[:400]
        gains = {move: max(self._gain(move), -50) for move in moves}
        pairs = [(a, b) for a, b in combinations(moves, 2) if a.name != b.name]
        pairs.sort(key=lambda p: (-round(gains[p[0]] + gains[p[1]], 3), p[0].rank + p[1].rank))
        edits = (self._edit(pair) for pair in [*self._probes.linked_pairs(), *pairs])
        return self._first_flips(edits, self._judge.budget.left // 2)

    def _scatter(self, most: int) -> list[Edit]:
        """Random values in many slots at once. One such text tries all of its pairs and triples."""
        names, generator = self._probes.names, random.Random(self._seed)
        if len(names) < 2:
            return []
        sizes = [min(size, len(names)) for size in (2, 2, 3, (len(names) + 3) // 2, len(names))]

        def draw() -> Edit | None:
            chosen = generator.sample(names, generator.choice(sizes))
            return self._edit([self._probes.random(name, generator) for name in chosen])

        allowance = self._judge.budget.left // (2 if most == self._options.max_changes else 8)
        return self._first_flips((draw() for _ in range(4 * allowance)), allowance)

    def _first_flips(self, edits: Iterable[Edit | None], allowance: int) -> list[Edit]:
        valid = islice(filter(None, edits), allowance)
        while some := list(islice(valid, _ROUND if self._ample else 8)):
            if flips := self._judge.flipping(some):
                return flips
        return []

    def _smallest(self, flips: Sequence[Edit]) -> Edit | None:
        """Shrink the nearest flip, then each other that might end up nearer still."""
        if not flips:
            return None
        judge, best = self._judge, shrink(self._judge, flips[0])
        seen = {judge.essence(flips[0])}
        for flip in flips[1:] if self._ample else ():
            if judge.essence(flip) not in seen and (rival := self._within(flip, best)):
                best = min(best, shrink(judge, rival), key=judge.cost)
            seen.add(judge.essence(flip))
        return self._nearest_spike(best) if self._ample else best

    def _nearest_spike(self, best: Edit) -> Edit:
        """A flip that one more step undoes hangs on a digit, and may recur nearer the original."""
        judge = self._judge
        for name, text in best.slots.items():
            further = judge.weigh(self._edit([m], best) for m in self._probes.beyond(name, text))
            if further and not judge.flips(further[0].text):
                near = judge.flipping(self._edit([m], best) for m in self._probes.digits(name))
                best = min([best, *near], key=judge.cost)
        return best

    def _within(self, flip: Edit, best: Edit) -> Edit | None:
        """One sample tells whether a single number can flip within the best distance so far."""
        (name, text), *others = flip.slots.items()
        field, bound = self._form.editable[name], self._judge.cost(best)
        if others or not isinstance(slot := field.slot, Number):
            return flip if self._judge.cost(flip) < bound else None
        start, reach = slot._to_steps(field.text), int(bound.distance * slot._span)
        steps = max(start - reach, min(start + reach, slot._to_steps(text)))
        found = self._judge.flipping([self._form.edit({name: slot._from_steps(steps)})])
        return found[0] if found else None

    def _edit(self, moves: Iterable[Move], base: Edit | None = None) -> Edit | None:
        return self._probes.edit(moves, base)

    def _gain(self, move: Move) -> float:
        """What a move did for the margin alone; nothing, if it could not be made alone."""
        edit, judge = self._edit([move]), self._judge
        if edit is None or edit.text not in judge.decisions:
            return 0.0
        return judge.margin(edit.text) - judge.margin(self._form.text)

    def _ranked(self, moves: Iterable[Move]) -> list[Move]:
        return sorted(dict.fromkeys(moves), key=lambda m: (-round(self._gain(m), 3), m.rank))
