"""Making an answer small: no needless change, and every number just past the boundary."""

from collections.abc import Callable
from itertools import combinations

from butfor._core.results import TextChange
from butfor._core.spans import apply_changes
from butfor._decision.search.english import with_articles
from butfor._decision.search.evaluator import Evaluator
from butfor._decision.search.words import atomic_changes
from butfor._decision.templates.form import Edit, Form

_MOST_COMBINED = 4
"""Up to this many changes, every subset is tried. With more, one is dropped at a time."""
_PASSES = 3
"""Moving a number back can make another change needless, and the reverse, but seldom for long."""
_ROUGH_PARTS = 8
"""Numbers that each get their own bisection are first placed to within one such part of a line."""


def shrink(evaluator: Evaluator, edit: Edit) -> Edit:
    for _ in range(_PASSES):
        smaller = tighten(evaluator, prune(evaluator, edit))
        if smaller == edit:
            break
        edit = smaller
    return edit


def prune(evaluator: Evaluator, edit: Edit) -> Edit:
    """Undo changes until undoing any one more would lose the flip."""
    while len(parts := _parts(evaluator.form, edit)) > 1:
        sizes = range(1, len(parts)) if len(parts) <= _MOST_COMBINED else [len(parts) - 1]
        attempts = (
            evaluator.flipping(_joined(evaluator.form, kept) for kept in combinations(parts, size))
            for size in sizes
        )
        smaller = next((found[0] for found in attempts if found), None)
        if smaller is None or len(_parts(evaluator.form, smaller)) >= len(parts):
            break
        edit = smaller
    return edit


def tighten(evaluator: Evaluator, edit: Edit) -> Edit:
    """Move each number back until one more step would lose the flip."""
    names = [name for name in edit.slots if name in evaluator.form.numbers]
    if len(names) > 1:  # Together first, so that neither is left at an extreme to spare the other.
        edit = _bisect(evaluator, edit, names)
    for name in names:
        edit = _bisect(evaluator, edit, [name])
    return edit


def _bisect(evaluator: Evaluator, edit: Edit, names: list[str]) -> Edit:
    """The nearest flip on the line from some numbers' original values to their edited ones."""
    form = evaluator.form
    shifts = {name: form.shift(name, edit.slots[name]) for name in names if name in edit.slots}
    length = max(map(abs, shifts.values()), default=0)

    def at(step: int) -> Edit | None:
        placed = dict(edit.slots)
        for name, shift in shifts.items():
            rounded = (2 * shift * step + length) // (2 * length)
            placed[name] = form.numbers[name].from_steps(form.starts[name] + rounded)
        return form.edit(placed)

    # A rough position on a shared line will do, unless a check ties the numbers to it.
    undone = (form.edit(edit.slots | {name: form.editable[name].text}) for name in shifts)
    tolerance = length // _ROUGH_PARTS if len(shifts) > 1 and all(undone) else 0
    step = last_true(length, 0, lambda step: bool(evaluator.flipping([at(step)])), tolerance)
    return edit if step == length else at(step) or edit


def last_true(true: int, false: int, holds: Callable[[int], bool], within: int = 0) -> int:
    """Bisect between a point where something holds and one where it does not."""
    while abs(true - false) > max(within, 1):
        middle = (true + false) // 2
        true, false = (middle, false) if holds(middle) else (true, middle)
    return true


def _parts(form: Form, edit: Edit) -> list[tuple[str, TextChange]]:
    """Each slot's new value, or each changed word of it."""
    return [
        (name, change)
        for name, new in edit.slots.items()
        for change in atomic_changes(form, name, new)
    ]


def _joined(form: Form, parts: tuple[tuple[str, TextChange], ...]) -> Edit | None:
    slots = {
        name: apply_changes(form.editable[name].text, [c for n, c in parts if n == name])
        for name, _ in parts
    }
    for name in slots.keys() & set(form.texts):
        slots[name] = with_articles(form.editable[name].text, slots[name])
    return form.edit(slots)
