"""Making an answer small: no needless change, and every number just past the boundary."""

from collections.abc import Callable, Mapping
from itertools import combinations

from butfor._core.results import TextChange
from butfor._core.spans import apply_changes
from butfor._decision.search.evaluator import Judge
from butfor._decision.search.words import separable
from butfor._decision.templates.form import Edit
from butfor._decision.templates.slots import Number, Text

Part = tuple[str, TextChange]
"""One slot's new value, or one changed word of it."""

_MOST_COMBINED = 4
_PASSES = 3


def shrink(judge: Judge, edit: Edit) -> Edit:
    for _ in range(_PASSES):
        smaller = tighten(judge, prune(judge, edit))
        if smaller == edit:
            break
        edit = smaller
    return edit


def prune(judge: Judge, edit: Edit) -> Edit:
    """Undo changes until undoing any one more would lose the flip."""
    while len(parts := _parts(judge, edit)) > 1:
        sizes = range(1, len(parts)) if len(parts) <= _MOST_COMBINED else [len(parts) - 1]
        attempts = (
            judge.flipping(_joined(judge, kept) for kept in combinations(parts, size))
            for size in sizes
        )
        smaller = next((found[0] for found in attempts if found), None)
        if smaller is None or len(_parts(judge, smaller)) >= len(parts):
            break
        edit = smaller
    return edit


def tighten(judge: Judge, edit: Edit) -> Edit:
    """Move each number back until one more step would lose the flip."""
    names = [name for name in edit.slots if isinstance(judge.form.editable[name].slot, Number)]
    if len(names) > 1:  # Together first, so that neither is left at an extreme to spare the other.
        edit = _bisect(judge, edit, names)
    for name in names:
        edit = _bisect(judge, edit, [name])
    return edit


def _bisect(judge: Judge, edit: Edit, names: list[str]) -> Edit:
    """The nearest flip on the line from some numbers' original values to their edited ones."""
    moves = {}
    for name in names:
        field = judge.form.editable[name]
        if isinstance(slot := field.slot, Number) and name in edit.slots:
            start = slot._to_steps(field.text)
            moves[name] = (slot, start, slot._to_steps(edit.slots[name]) - start)
    length = max((abs(move) for _, _, move in moves.values()), default=0)

    def at(step: int) -> Edit | None:
        placed = {
            name: slot._from_steps(start + (2 * move * step + length) // (2 * length))
            for name, (slot, start, move) in moves.items()
        }
        return judge.form.edit(edit.slots | placed)

    # A rough position on a shared line will do, unless a check ties the numbers to it.
    rough = len(moves) > 1 and all(judge.form.edit(_without(edit.slots, name)) for name in moves)
    step = last_true(length, 0, lambda s: bool(judge.flipping([at(s)])), length // 8 * rough)
    return edit if step == length else at(step) or edit


def last_true(true: int, false: int, holds: Callable[[int], bool], within: int = 0) -> int:
    """Bisect between a point where something holds and one where it does not."""
    while abs(true - false) > max(within, 1):
        middle = (true + false) // 2
        true, false = (middle, false) if holds(middle) else (true, middle)
    return true


def _without(slots: Mapping[str, str], name: str) -> dict[str, str]:
    return {other: text for other, text in slots.items() if other != name}


def _parts(judge: Judge, edit: Edit) -> list[Part]:
    parts = []
    for name, new in edit.slots.items():
        field = judge.form.editable[name]
        if isinstance(field.slot, Text):
            parts += [(name, word) for word in separable(field.text, judge.form.diff(name, new))]
        else:
            parts.append((name, TextChange(0, len(field.text), field.text, new)))
    return parts


def _joined(judge: Judge, parts: tuple[Part, ...]) -> Edit | None:
    slots = {
        name: apply_changes(judge.form.editable[name].text, [c for n, c in parts if n == name])
        for name, _ in parts
    }
    return judge.form.edit(slots)
