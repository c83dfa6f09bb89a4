"""The values worth trying in the number and choice slots of one input."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from butfor._decision.search.shrinking import last_true
from butfor._decision.templates.form import Edit, Form
from butfor._decision.templates.slots import Choice, Number


@dataclass(frozen=True)
class Move:
    name: str
    text: str
    rank: int = field(default=0, compare=False)
    """With nothing else to go by, lower ranks are tried first: bounds before middles."""


class Probes:
    def __init__(self, form: Form) -> None:
        self._form = form
        slots = {name: place.slot for name, place in form.editable.items()}
        self._numbers = {name: slot for name, slot in slots.items() if isinstance(slot, Number)}
        self._choices = {name: slot for name, slot in slots.items() if isinstance(slot, Choice)}
        self.names = [name for name in slots if name in self._numbers or name in self._choices]
        self._singles: dict[Move, Edit | None] = {}

    def edit(self, moves: Iterable[Move], base: Edit | None = None) -> Edit | None:
        first, *rest = moves
        if rest or (base and base.slots):
            placed = {move.name: move.text for move in (first, *rest)}
            return self._form.edit((base.slots if base else {}) | placed)
        if first not in self._singles:
            self._singles[first] = self._form.edit({first.name: first.text})
        return self._singles[first]

    def coarse(self, *, close: bool) -> list[Move]:
        return [move for name in self.names for move in self.of(name, close=close)]

    def of(self, name: str, *, close: bool) -> list[Move]:
        """Every option; or both bounds and the way to them. `close` adds the nearest values."""
        if name in self._choices:
            current = self._form.editable[name].text
            return [Move(name, text) for text in self._choices[name].options if text != current]
        slot, start = self._numbers[name], self._start(name)
        moves = []
        for bound in (slot._lowest, slot._highest):
            reach = self._reach(name, bound)
            steps = [bound, reach, (start + reach) // 2]
            if close:
                steps += [start + (reach - start) // 8, start + (reach > start) - (reach < start)]
            moves += [self._move(name, s, rank) for rank, s in enumerate(steps) if s != start]
        return list(dict.fromkeys(moves))

    def digits(self, name: str) -> list[Move]:
        """Every other last digit, up and down."""
        start = self._start(name)
        return self._moves(name, range(start - 9, start + 10), rank=4)

    def beyond(self, name: str, text: str) -> list[Move]:
        """One more step in the direction that a number has moved."""
        if name not in self._numbers:
            return []
        steps = self._numbers[name]._to_steps(text)
        return self._moves(name, [steps + (1 if steps > self._start(name) else -1)])

    def grids(self, allowance: int) -> Iterator[list[Move]]:
        """Each number's range in 4, 8, 16... parts, with as many steps at a growing distance."""
        seen: set[Move] = set()
        for level in range(2, 12):
            parts, moves = 2**level, list[Move]()
            for name, slot in self._numbers.items():
                start = self._start(name)
                steps = [slot._lowest + slot._span * part // parts for part in range(1, parts)]
                steps += range(start - 9, start + 10) if level == 5 else ()
                # Wide bounds leave everyday values between two points of any even grid.
                for part in range(1, parts // 4) if slot._span > parts else ():
                    away = round(slot._span ** (4 * part / parts))
                    steps += [start - away, start + away]
                moves += self._moves(name, steps, rank=level + 3)
            fresh = [move for move in dict.fromkeys(moves) if move not in seen]
            seen.update(fresh)
            if len(seen) > allowance:
                return
            yield fresh

    def radii(self, move: Move, count: int) -> list[int]:
        span = self._numbers[move.name]._span if move.name in self._numbers else 0
        return [span >> shift for shift in range(3, 3 + count) if span >> shift]

    def around(self, move: Move, radius: int) -> list[Move]:
        centre = self._numbers[move.name]._to_steps(move.text)
        return self._moves(move.name, [centre - radius, centre + radius], move.rank)

    def linked_pairs(self) -> Iterator[tuple[Move, Move]]:
        """Where a check forbids moving one number alone, another may move by as much."""
        for name, slot in self._numbers.items():
            for bound in (slot._lowest, slot._highest):
                if self.edit([self._move(name, bound)]):
                    continue
                for shift in ((bound - self._start(name)) * part // 8 for part in range(1, 9)):
                    move = self._move(name, self._start(name) + shift)
                    for other, its in self._numbers.items():
                        same = round(shift * 10.0 ** (its.decimals - slot.decimals))
                        steps = [self._start(other) + same, self._start(other) - same]
                        if other != name and not self.edit([move]):
                            yield from ((move, partner) for partner in self._moves(other, steps))

    def random(self, name: str, generator: random.Random) -> Move:
        if name in self._choices:
            return Move(name, generator.choice(self._choices[name].options))
        slot = self._numbers[name]
        anywhere = generator.randint(slot._lowest, slot._highest)
        return self._move(name, generator.choice([slot._lowest, slot._highest, *[anywhere] * 4]))

    def _reach(self, name: str, bound: int) -> int:
        """The furthest that the checks let a number go alone. This costs no model call."""

        def is_valid(steps: int) -> bool:
            return self.edit([self._move(name, steps)]) is not None

        return bound if is_valid(bound) else last_true(self._start(name), bound, is_valid)

    def _start(self, name: str) -> int:
        return self._numbers[name]._to_steps(self._form.editable[name].text)

    def _moves(self, name: str, steps: Iterable[int], rank: int = 0) -> list[Move]:
        slot, start = self._numbers[name], self._start(name)
        inside = [s for s in steps if slot._lowest <= s <= slot._highest and s != start]
        return [self._move(name, s, rank) for s in inside]

    def _move(self, name: str, steps: int, rank: int = 0) -> Move:
        if steps == self._start(name):
            return Move(name, self._form.editable[name].text, rank)
        return Move(name, self._numbers[name]._from_steps(steps), rank)
