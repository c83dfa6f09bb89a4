"""Finding a template's slots in a text.

Every reading of the text advances together, one part of the template at a time, and readings that
reach the same character merge. Unlike a regular expression, this cannot take exponential time,
and it knows which slot stopped the reading that got furthest.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from butfor._core.errors import InputError
from butfor._core.spans import shared_length
from butfor._decision.templates.slots import InvalidValue, SlotPath, Text, ValueSlot, cut, name_at
from butfor._decision.templates.structure import BaseTemplate, Derived, Repeated

DOES_NOT_FIT = "The text does not fit its template."
_END = "\0end"
_LONGEST_QUOTE = 40
"""The characters of the text that a message shows, up to half of them before the difference."""


class Field(NamedTuple):
    """Where one slot stands in one text."""

    path: SlotPath
    slot: ValueSlot
    start: int
    end: int
    text: str
    derived: bool = False

    @property
    def name(self) -> str:
        return name_at(self.path)


Readings = dict[int, tuple[Field, ...]]
"""For each character reached, the fields found on the way there."""
Follow = tuple[str, ...]
"""The wording that may come next: `_END` for none, and "" where it could be anything."""


def find_fields(template: BaseTemplate, text: str) -> tuple[Field, ...]:
    parser = _Parser(text)
    readings = parser.template(template, {0: ()}, (), (_END,))
    if len(text) in readings:
        return readings[len(text)]
    for position, fields in readings.items():
        parser.unexpected(position, fields)
    raise InputError(f"{DOES_NOT_FIT} {parser.error}")


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.error, self._furthest = text, "", -1

    def template(
        self, template: BaseTemplate, at: Readings, path: SlotPath, follow: Follow
    ) -> Readings:
        parts = template._parts
        for index, (wording, name) in enumerate(parts):
            at = self._wording(wording, at, (*path, name) if name else ())
            if not name or not at:
                break
            next_wording, next_name = parts[index + 1]
            then = (next_wording,) if next_wording or next_name else follow
            slot = template.slots[name]
            if isinstance(slot, Repeated):
                at = self._group(slot, at, (*path, name), then)
            else:
                kind = slot.slot if isinstance(slot, Derived) else slot
                at = self._value(kind, kind is not slot, at, (*path, name), then)
        return at

    def _wording(self, wording: str, at: Readings, before: SlotPath) -> Readings:
        after = self._past(wording, at)
        for position, fields in at.items():
            if position + len(wording) not in after:
                self.unexpected(position, fields, wording, before)
        return after

    def _past(self, wording: str, at: Readings) -> Readings:
        """The readings that this wording comes next in, moved past it."""
        return {p + len(wording): fs for p, fs in at.items() if self.text.startswith(wording, p)}

    def _value(
        self, slot: ValueSlot, derived: bool, at: Readings, path: SlotPath, follow: Follow
    ) -> Readings:
        after: Readings = {}
        for start, fields in at.items():
            ends = list(self._ends(slot, start, follow))
            for end in (end for end in ends if end not in after):
                try:
                    slot._read(piece := self.text[start:end])
                except InvalidValue as error:
                    self._fail(end + 1, error.at(path, piece))
                else:
                    after[end] = (*fields, Field(path, slot, start, end, piece, derived))
            is_moot = isinstance(slot, Text) and after  # An earlier reading got through.
            if not is_moot and not any(self._is_followed(end, follow) for end in ends):
                self._explain(slot, start, path, follow, max(ends, default=start))
        return after

    def _ends(self, slot: ValueSlot, start: int, follow: Follow) -> Iterable[int]:
        if not isinstance(slot, Text):
            return slot._ends(self.text, start)
        return sorted({end for wording in follow for end in self._occurrences(wording, start)})

    def _occurrences(self, wording: str, start: int) -> Iterator[int]:
        if wording == _END:
            yield len(self.text)
            return
        while (found := self.text.find(wording, start)) >= 0:
            yield found
            start = found + 1

    def _is_followed(self, end: int, follow: Follow) -> bool:
        return any(
            end == len(self.text) if wording == _END else self.text.startswith(wording, end)
            for wording in follow
        )

    def _explain(
        self, slot: ValueSlot, start: int, path: SlotPath, follow: Follow, reached: int
    ) -> None:
        """Quote what stands in the slot's place, if the fault lies there and not in the wording."""
        rest = self.text[start:]
        if isinstance(slot, Text):
            error = f"Slot '{name_at(path)}' should end with {_short(follow[0])}, which is missing."
            return self._fail(start + 1, error)
        stops = [rest.find(wording) for wording in follow if wording and wording in rest]
        piece = rest[: min(stops, default=len(rest))].split("\n")[0]
        try:
            slot._read(piece)
        except InvalidValue as error:
            if reached == start or (stops and len(piece.split()) == 1):
                self._fail(start + len(piece) + 1, error.at(path, piece))
        return None

    def _group(self, group: Repeated, at: Readings, path: SlotPath, follow: Follow) -> Readings:
        done = self._past(group.empty, at) if group._allows(0) else {}
        then = (group.separator + group.template._parts[0][0], *follow)
        count = 0
        while at and count <= len(self.text):
            ended = self.template(group.template, at, (*path, count), then)
            count += 1
            if group._allows(count):
                done |= ended  # More items beat one whose free text swallows the rest.
            elif ended:
                most = f" and at most {group.max_items}" if group.max_items else ""
                error = f"Slot '{name_at(path)}' takes at least {group.min_items}{most} items."
                self._fail(max(ended) + 1, error)
            at = self._past(group.separator, ended)
        return done

    def unexpected(
        self, position: int, fields: tuple[Field, ...], wording: str = "", before: SlotPath = ()
    ) -> None:
        rest = self.text[position : position + len(wording) + _LONGEST_QUOTE]
        agreed = shared_length(wording, rest)
        if position + agreed <= self._furthest:
            return
        sides = [f"after slot '{fields[-1].name}'"] if fields else []
        sides += [f"before slot '{name_at(before)}'"] if before else []
        where = " and ".join(sides) or "at the start"
        skipped = max(agreed - _LONGEST_QUOTE // 2, 0)
        expected = _short(wording[skipped:]) if wording else "nothing more"
        found = _short(rest[skipped:]) if rest else "the end of the text"
        self._fail(position + agreed, f"Expected {expected} {where}, but found {found}.")

    def _fail(self, position: int, error: str) -> None:
        if position > self._furthest:
            self._furthest, self.error = position, error


def _short(text: str) -> str:
    return repr(cut(text, _LONGEST_QUOTE))
