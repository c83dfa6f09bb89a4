"""Pairs of texts, such as a premise and a hypothesis. A search sees one text with a joint in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from butfor._core.errors import InputError
from butfor._core.results import Counterfactual, Result, TextChange
from butfor._decision.templates.form import locate

JOINT = "\ud800"
"""Half of a surrogate pair: no input may hold one, so it cannot be mistaken for text."""
SIDES = ("both", "first", "second")
_KEYS = ("text", "text_pair")
"""As a Hugging Face pipeline names them."""


def sides_of(given: Any) -> list[Any]:
    """The one text of an input, or the two of a pair."""
    if isinstance(given, Mapping) and set(given) == set(_KEYS):
        return [given[key] for key in _KEYS]
    is_pair = isinstance(given, list | tuple) and len(given) == 2
    return list(given) if is_pair and not isinstance(given[0], Mapping) else [given]


def joined(given: Any) -> str:
    return JOINT.join(sides_of(given))


def spans_in(text: str, side: str | None, editable: Sequence[Any] | None) -> list[Any]:
    """What may change in a joined pair."""
    first, second = text.split(JOINT)
    sides = {"first": (0, first), "second": (len(first) + 1, second)}
    chosen = [sides[side]] if side in sides else list(sides.values())
    if editable is None:
        return [(start, start + len(own)) for start, own in chosen]
    spans = []
    for span in editable:
        if not isinstance(span, str) and len(chosen) > 1:
            raise InputError(f"Say with side= which text of the pair the span {span!r} is in.")
        holders = [(at, own) for at, own in chosen if not isinstance(span, str) or span in own]
        for start, own in holders or chosen:
            spans += [(start + a, start + b) for a, b in locate(own, [span])]
    return spans


def split(result: Result, given: Any) -> Result:
    """The result of a joined pair, with each input in the shape that was given."""
    second = result.original.index(JOINT) + 1

    def shaped(text: str) -> Any:
        sides = text.split(JOINT)
        return dict(zip(_KEYS, sides, strict=True)) if isinstance(given, Mapping) else sides

    def placed(change: Any) -> TextChange:
        side = int(change.start >= second)
        start, end = change.start - side * second, change.end - side * second
        place = f"the {SIDES[side + 1]} text"
        return TextChange(start, end, change.before, change.after, message=side, place=place)

    def answer(found: Counterfactual) -> Counterfactual:
        return replace(found, input=shaped(found.input), changes=tuple(map(placed, found.changes)))

    return replace(
        result,
        original=shaped(result.original),
        counterfactuals=tuple(map(answer, result.counterfactuals)),
        closest_miss=result.closest_miss and answer(result.closest_miss),
    )
