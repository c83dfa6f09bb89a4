"""The values worth trying in the number and choice slots of one input."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from butfor._decision.search.shrinking import last_true
from butfor._decision.templates.form import Edit, Form

_PARTS = 8
"""A first look at a range takes eighths of it: fine enough for most bands, and few calls."""
_DIGITS_GRID, _FINEST_GRID = 5, 11
"""Grids have 2 ** level parts. Last digits are as likely to matter as 32 parts of a range, and no
budget reaches past 2,048."""
_DIGITS_RANK = 4
"""Last digits rank with the nearest values, and finer grids after them."""
_INSIDE_ODDS = 4
"""A random number lies inside its range this many times as often as at one given bound."""


@dataclass(frozen=True)
class Move:
    name: str
    text: str
    rank: int = field(default=0, compare=False)
    """With nothing else to go by, lower ranks are tried first: bounds before middles."""


class SlotMoves:
    def __init__(self, form: Form) -> None:
        self._form, self._numbers, self._starts = form, form.numbers, form.starts
        self.names = [name for name in form.editable if name not in form.texts]
        self._singles: dict[Move, Edit | None] = {}

    def edit(self, moves: Iterable[Move], base: Edit | None = None) -> Edit | None:
        first, *rest = moves
        if rest or (base and base.slots):
            placed = {move.name: move.text for move in (first, *rest)}
            return self._form.edit((base.slots if base else {}) | placed)
        if first not in self._singles:
            self._singles[first] = self._form.edit({first.name: first.text})
        return self._singles[first]

    def coarse(self, names: Iterable[str], *, close: bool) -> list[Move]:
        return [move for name in names for move in self._coarse(name, close)]

    def _coarse(self, name: str, close: bool) -> list[Move]:
        """Every option; or both bounds and the way to them. `close` adds the nearest values."""
        if name in self._form.choices:
            current = self._form.editable[name].text
            return [Move(name, text) for text in self._form.choices[name] if text != current]
        number, start = self._numbers[name], self._starts[name]
        moves = []
        for bound in (number.lowest, number.highest):
            reach = self._reach(name, bound)
            steps = [bound, reach, (start + reach) // 2]
            if close:
                way = reach - start
                steps += [start + way // _PARTS, start + (way > 0) - (way < 0)]
            moves += [self._move(name, s, rank) for rank, s in enumerate(steps) if s != start]
        return list(dict.fromkeys(moves))

    def digits(self, name: str) -> list[Move]:
        """Every other last digit, up and down."""
        return self._moves(name, _last_digits(self._starts[name]), rank=_DIGITS_RANK)

    def beyond(self, name: str, text: str) -> list[Move]:
        """One more step in the direction that a number has moved."""
        if name not in self._numbers:
            return []
        steps = self._numbers[name].to_steps(text)
        return self._moves(name, [steps + (1 if steps > self._starts[name] else -1)])

    def grids(self, allowance: int) -> Iterator[list[Move]]:
        """Each number's range in 4, 8, 16... parts, with as many steps at a growing distance."""
        seen: set[Move] = set()
        for level in range(2, _FINEST_GRID + 1):
            parts, moves = 2**level, list[Move]()
            for name, number in self._numbers.items():
                start = self._starts[name]
                steps = [number.lowest + number.span * part // parts for part in range(1, parts)]
                steps += _last_digits(start) if level == _DIGITS_GRID else ()
                # Wide bounds leave everyday values between two points of any even grid.
                for part in range(1, parts // 4) if number.span > parts else ():
                    away = round(number.span ** (4 * part / parts))
                    steps += [start - away, start + away]
                moves += self._moves(name, steps, rank=_DIGITS_RANK + level - 1)
            fresh = [move for move in dict.fromkeys(moves) if move not in seen]
            seen.update(fresh)
            if len(seen) > allowance:
                return
            yield fresh

    def radii(self, move: Move, count: int) -> list[int]:
        span = self._numbers[move.name].span if move.name in self._numbers else 0
        return [radius for level in range(count) if (radius := span // _PARTS >> level)]

    def around(self, move: Move, radius: int) -> list[Move]:
        centre = self._numbers[move.name].to_steps(move.text)
        return self._moves(move.name, [centre - radius, centre + radius], move.rank)

    def linked_pairs(self) -> Iterator[tuple[Move, Move]]:
        """Where a check forbids moving one number alone, another may move by as much."""
        for name, number in self._numbers.items():
            for bound in (number.lowest, number.highest):
                if self.edit([self._move(name, bound)]):
                    continue
                for part in range(1, _PARTS + 1):
                    shift = (bound - self._starts[name]) * part // _PARTS
                    move = self._move(name, self._starts[name] + shift)
                    for other, its in self._numbers.items():
                        same = round(shift * 10.0 ** (its.decimals - number.decimals))
                        steps = [self._starts[other] + same, self._starts[other] - same]
                        if other != name and not self.edit([move]):
                            yield from ((move, partner) for partner in self._moves(other, steps))

    def random(self, name: str, generator: random.Random) -> Move:
        if name in self._form.choices:
            return Move(name, generator.choice(self._form.choices[name]))
        number = self._numbers[name]
        anywhere = generator.randint(number.lowest, number.highest)
        values = [number.lowest, number.highest, *[anywhere] * _INSIDE_ODDS]
        return self._move(name, generator.choice(values))

    def _reach(self, name: str, bound: int) -> int:
        """The furthest that the checks let a number go alone. This costs no model call."""

        def is_valid(steps: int) -> bool:
            return self.edit([self._move(name, steps)]) is not None

        return bound if is_valid(bound) else last_true(self._starts[name], bound, is_valid)

    def _moves(self, name: str, steps: Iterable[int], rank: int = 0) -> list[Move]:
        number, start = self._numbers[name], self._starts[name]
        return [self._move(name, s, rank) for s in steps if s in number and s != start]

    def _move(self, name: str, steps: int, rank: int = 0) -> Move:
        if steps == self._starts[name]:
            return Move(name, self._form.editable[name].text, rank)
        return Move(name, self._numbers[name].from_steps(steps), rank)


def _last_digits(start: int) -> range:
    return range(start - 9, start + 10)
