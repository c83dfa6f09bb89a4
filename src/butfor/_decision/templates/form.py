"""One input seen through its template: what may change, and which edits are still valid."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

from butfor._core.errors import InputError
from butfor._core.results import TextChange
from butfor._core.spans import diff_words, shared_length
from butfor._decision.templates.parsing import DOES_NOT_FIT, Field, find_fields
from butfor._decision.templates.rules import apply_rule, rule_name
from butfor._decision.templates.slots import Choice, InvalidValue, Number, SlotPath, Text, name_at
from butfor._decision.templates.structure import BaseTemplate, Derived, Repeated, Scope, scopes

EditableSpan = str | tuple[int, int]


@dataclass(frozen=True)
class Edit:
    """An edited input that fits its template."""

    text: str
    slots: dict[str, str]
    """The new text of each editable slot that changed."""
    derived: dict[str, str]


class Form:
    def __init__(self, template: BaseTemplate, text: str, fields: Sequence[Field]) -> None:
        self.template, self.text, self.fields = template, text, fields
        self.is_free = False
        """Whether the slots are only spans of free text, with no names of the user's."""
        self._by_name = _by_name(fields)
        self.editable = {n: f for n, f in self._by_name.items() if not (f.derived or f.slot.fixed)}
        slots = {name: field.slot for name, field in self.editable.items()}.items()
        self.numbers = {name: slot._range for name, slot in slots if isinstance(slot, Number)}
        self.choices = {name: slot.options for name, slot in slots if isinstance(slot, Choice)}
        self.texts = [name for name, slot in slots if isinstance(slot, Text)]
        """With the two above, the editable slots by their kind."""
        self.original = Edit(text, {}, {})
        self.values = _nest(template, {f.path: f.slot._read(f.text) for f in fields}, ())
        self._diffs: dict[tuple[str, str], tuple[TextChange, ...]] = {}
        self._results_before: dict[SlotPath, str | None] = {}

    @classmethod
    def parse(cls, template: BaseTemplate, text: str) -> "Form":
        if not isinstance(text, str):
            raise InputError(f"The input must be text, not {type(text).__name__}.")
        form = cls(template, text, find_fields(template, text))
        if error := _broken_check(scopes(template, form.values, form.values)):
            raise InputError(f"{DOES_NOT_FIT} {error}")
        return form

    @classmethod
    def free(cls, text: str, spans: Iterable[EditableSpan] | None = None) -> "Form":
        """An input without a template: all of it is editable, or else the spans given."""
        wording, fields, position = "", list[Field](), 0
        for start, end in [(0, len(text))] if spans is None else locate(text, spans):
            name = f"span{len(fields)}"
            wording += f"{_escape(text[position:start])}{{{name}}}"
            fields.append(Field((name,), Text(), start, end, text[start:end]))
            position = end
        slots: dict[str, Any] = {field.name: field.slot for field in fields}
        form = cls(BaseTemplate(wording + _escape(text[position:]), **slots), text, fields)
        form.is_free = True
        return form

    @cached_property
    def starts(self) -> dict[str, int]:
        """The original value of each editable number, in steps."""
        return {name: n.to_steps(self.editable[name].text) for name, n in self.numbers.items()}

    def shift(self, name: str, text: str) -> int:
        """How many steps a number's new text lies above its original."""
        return self.numbers[name].to_steps(text) - self.starts[name]

    def accepts(self, name: str, text: str) -> bool:
        """Whether a search may write this in a slot. No form would hold a new number as 0500."""
        if (number := self.numbers.get(name)) and number.pattern.fullmatch(text):
            return (steps := number.to_steps(text)) in number and text == number.from_steps(steps)
        return name in self.texts or text in self.choices.get(name, ())

    def edit(self, slots: Mapping[str, str]) -> Edit | None:
        """The input with new text in some slots, or None if that breaks the template."""
        changed = {name: new for name, new in slots.items() if new != self.editable[name].text}
        values = _copied(self.values)
        try:
            for name, new in changed.items():
                field = self.editable[name]
                owner: Any = values
                for step in field.path[:-1]:
                    owner = owner[step]
                owner[field.path[-1]] = field.slot._read(new)
                if name in self.texts and not new.strip():
                    return None  # Deleting everything explains nothing.
            derived = self._derive(values)
        except InvalidValue:
            return None
        if _broken_check(scopes(self.template, values, self.values)):
            return None
        return Edit(self._fill(changed | derived), changed, derived)

    def read(self, text: str) -> Edit | None:
        """The edit that a search over tokens made, with derived slots brought up to date."""
        try:
            fields = find_fields(self.template, text)
            found = _by_name(fields)
        except InputError:
            return None
        if [field.path for field in fields] != [field.path for field in self.fields]:
            return None
        changed = {n: f.text for n, f in found.items() if f.text != self._by_name[n].text}
        return self.edit(changed) if all(map(self.accepts, changed, changed.values())) else None

    def fits(self, edit: Edit) -> bool:
        """Whether the text parses afresh: new free text could imitate the template's wording."""
        try:
            fields = self.fields if self.is_free else Form.parse(self.template, edit.text).fields
        except InputError:
            return False
        return len(fields) == len(self.fields)

    def current(self, edit: Edit, name: str) -> str:
        return edit.slots.get(name, self.editable[name].text)

    def fields_in(self, edit: Edit) -> list[Field]:
        """The editable fields as they stand in the edited text."""
        written, moved, shift = edit.slots | edit.derived, [], 0
        for field in self.fields:
            text, start = written.get(field.name, field.text), field.start + shift
            if field.name in self.editable:
                moved.append(field._replace(start=start, end=start + len(text), text=text))
            shift += len(text) - len(field.text)
        return moved

    def spans(self, edit: Edit) -> list[tuple[int, int]]:
        return [(field.start, field.end) for field in self.fields_in(edit)]

    def diff(self, name: str, new: str) -> tuple[TextChange, ...]:
        """What differs, as spans of the slot's own text: words of free text, or the whole value."""
        old = self._by_name[name].text
        if name not in self.texts:
            return (TextChange(0, len(old), old, new),)
        if (name, new) not in self._diffs:
            self._diffs[name, new] = _diff(old, new)
        return self._diffs[name, new]

    def changes(self, edit: Edit) -> tuple[TextChange, ...]:
        """The same for a whole edit, as spans of the input."""
        written = edit.slots | edit.derived
        return tuple(
            replace(
                piece,
                start=field.start + piece.start,
                end=field.start + piece.end,
                slot=None if self.is_free else field.name,
                derived=field.derived or None,
            )
            for field in self.fields
            if field.name in written
            for piece in self.diff(field.name, written[field.name])
        )

    def _fill(self, written: Mapping[str, str]) -> str:
        pieces, position = [], 0
        for field in self.fields:
            if field.name in written:
                pieces += [self.text[position : field.start], written[field.name]]
                position = field.end
        return "".join([*pieces, self.text[position:]])

    def _derive(self, values: dict[str, Any]) -> dict[str, str]:
        """Update the derived slots whose rule now gives another result, in the order declared."""
        written = {}
        for scope in scopes(self.template, values, self.values):
            for name, derived in scope.template.slots.items():
                if not isinstance(derived, Derived):
                    continue
                path = (*scope.path, name)
                text = derived.slot._write(apply_rule(derived.rule, scope.visible))
                unedited = self._by_name[name_at(path)].text
                if text not in (self._before(path, derived, scope), unedited):
                    scope.own[name] = scope.visible[name] = derived.slot._read(text)
                    written[name_at(path)] = text
        return written

    def _before(self, path: SlotPath, derived: Derived, scope: Scope) -> str | None:
        if path not in self._results_before:
            self._results_before[path] = None
            with suppress(InvalidValue):
                result = apply_rule(derived.rule, scope.visible.original)
                self._results_before[path] = derived.slot._write(result)
        return self._results_before[path]


def _diff(old: str, new: str) -> tuple[TextChange, ...]:
    """Only the stretch that differs is compared: a diff is quadratic in a text's length."""
    start = old.rfind(" ", 0, shared_length(old, new)) + 1
    tail = shared_length(old[start:][::-1], new[start:][::-1])
    tail = max(old[::-1].rfind(" ", 0, tail), 0)
    return tuple(
        replace(change, start=change.start + start, end=change.end + start)
        for change in diff_words(old[start : len(old) - tail], new[start : len(new) - tail])
    )


def _by_name(fields: Iterable[Field]) -> dict[str, Field]:
    found: dict[str, Field] = {}
    for field in fields:
        first = found.setdefault(field.name, field)
        if first.text != field.text:
            why = InvalidValue(f"differs from its first, {first.text!r}")
            raise InputError(f"{DOES_NOT_FIT} {why.at(field.path, field.text)}")
    return found


def _nest(template: BaseTemplate, read: Mapping[SlotPath, Any], path: SlotPath) -> dict[str, Any]:
    """Values by path, as the dicts and lists that users see."""
    values: dict[str, Any] = {}
    for name, slot in template.slots.items():
        here = (*path, name)
        if isinstance(slot, Repeated):
            items = dict.fromkeys(p[: len(here) + 1] for p in read if p[: len(here)] == here)
            values[name] = [_nest(slot.template, read, item) for item in items]
        else:
            values[name] = read[here]
    return values


def _copied(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: [_copied(item) for item in value] if isinstance(value, list) else value
        for name, value in values.items()
    }


def _broken_check(within: Iterable[Scope]) -> str | None:
    for scope in within:
        for check in scope.template.checks:
            with suppress(InvalidValue):
                if apply_rule(check, scope.visible):
                    continue
            where = f" in '{name_at(scope.path)}'" if scope.path else ""
            return f"The check {rule_name(check)!r} fails{where}."
    return None


def _escape(wording: str) -> str:
    return wording.replace("{", "{{").replace("}", "}}")


def locate(text: str, spans: Any) -> list[tuple[int, int]]:
    """Sorted offsets, with spans that touch or overlap merged."""
    found = []
    for span in spans:
        match span:
            case str() if span and span in text:
                found += [match.span() for match in re.finditer(re.escape(span), text)]
            case str():
                raise InputError(f"The editable span {span!r} is not in the input.")
            case (Integral(), Integral()) if 0 <= int(span[0]) < int(span[1]) <= len(text):
                found.append((int(span[0]), int(span[1])))
            case _:
                raise InputError(
                    "An editable span is a piece of the input or (start, end) within its "
                    f"{len(text)} characters, not {span!r}."
                )
    merged: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged
