"""A prompt's differences from its baseline, in the place of parts to mask."""

import copy
import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from butfor._core.errors import InputError
from butfor._core.logs.fields import Field, fields_of, within
from butfor._core.logs.nodes import JSON, REMOVED, Keys, dotted, edited
from butfor._core.logs.reading import as_plain, conversation_of
from butfor._core.results import TextChange
from butfor._prompt.baseline.texts import Edit
from butfor._prompt.baseline.versions import Change, Versions
from butfor._prompt.text.masking import Mask, Masker
from butfor._prompt.text.parts import MOST_PARTS, PartRules, Parts
from butfor._prompt.text.prompt import Part, Prompt
from butfor._prompt.text.units import Span

_MOST_SHOWN = 2000
"""Characters of a value that a change quotes, which keeps an image out of it."""


def differences(prompt: Prompt, baseline: Any, rules: PartRules) -> tuple[Parts, Masker]:
    """The n-th difference is the part `Part(n, 0, 1)`, and to mask it is to undo it."""
    old = _in_the_shape_of(prompt, as_plain(baseline))
    versions = Versions(old, prompt.original)
    if not versions.places:
        raise InputError("The prompt does not differ from the baseline. Give the older version.")
    if len(versions.places) > MOST_PARTS:
        raise InputError(
            f"The prompt has {len(versions.places):,} differences from the baseline, and the "
            f"limit is {MOST_PARTS:,}. Explain it without a baseline."
        )
    parts = Parts(prompt, PartRules("message", rules.locks, rules.roles))
    locked: list[tuple[Keys, Span | None]] = [
        (segment.path, None) for segment in prompt.segments if segment.role in rules.roles
    ]
    for lock in parts.locked:
        segment = prompt.segments[lock.segment]
        locked.append((segment.path, (segment.starts[lock.start], segment.starts[lock.end])))
    parts.depth, parts.tools = 1, []
    parts.top = [
        Part(number, 0, 1)
        for number, place in enumerate(versions.places)
        if not any(_meet(place, lock) for lock in locked)
    ]
    if not parts.top:
        raise InputError("Every difference from the baseline is locked. Lock less.")
    return parts, _Undoer(prompt, versions, fields_of(conversation_of(old)))


class _Undoer(Masker):
    def __init__(self, prompt: Prompt, versions: Versions, old_fields: list[Field]) -> None:
        super().__init__(prompt, "", ())
        self._versions, self._old_fields = versions, old_fields
        self._fields = fields_of(prompt.conversation)

    def render(self, mask: Mask) -> Any:
        return copy.deepcopy(self._versions.mixed({part.segment for part in mask}))

    def changes(self, mask: Mask, needed: Collection[Part] | None = None) -> tuple[TextChange, ...]:
        undone, shown = {part.segment for part in mask}, {part.segment for part in needed or ()}
        found = [
            (edit.differences, self._of_text(path, text, edit))
            for path, text, edit in self._versions.text_edits(undone)
        ]
        found += [({n}, self._of_value(change)) for n, change in self._versions.value_edits(undone)]
        return tuple(
            replace(change, needed=None if needed is None else own <= shown)
            for own, change in sorted(found, key=lambda pair: min(pair[0]))
        )

    def _of_text(self, path: Keys, text: str, edit: Edit) -> TextChange:
        field = _holder(path, self._fields)
        offset = (field.offset or 0) if field and field.path == path else 0
        return TextChange(
            offset + edit.start,
            offset + edit.end,
            text[edit.start : edit.end],
            edit.text,
            message=field.message if field else None,
            place=_place(path, field),
            path=list(path) or None,
        )

    def _of_value(self, change: Change) -> TextChange:
        before, after = _shown(change.new), _shown(change.old)
        field = _holder(change.path, self._fields)
        place, message = _place(change.path, field), field.message if field else None
        is_restored = change.new is REMOVED
        path, fields = (
            (change.old_path, self._old_fields) if is_restored else (change.path, self._fields)
        )
        held = [one for one in fields if one.path[: len(path)] == path] if change.is_item else []
        if held:
            main = next((one for one in held if one.path == path), held[0])
            place = f"{main.place} of the baseline" if is_restored else main.place
            before, message = ("", None) if is_restored else (main.text, main.message)
        whole = bool(held) or None
        return TextChange(
            0, len(before), before, after, message, place=place, path=list(change.path), whole=whole
        )


def _in_the_shape_of(prompt: Prompt, baseline: Any) -> Any:
    """The baseline as a request of the prompt's own format, or an error."""
    new, old = prompt.conversation.body, conversation_of(baseline).body.value
    if isinstance(old, dict) and isinstance(new.value, list):
        old = old.get("messages", old.get("input"))
    elif isinstance(old, list) and isinstance(new.value, dict):
        key = next((key for key in ("messages", "input") if key in new.value), "messages")
        old = {**new.value, key: old}
    keys = ("messages", "input", "prompt", "conversations", "instruction")
    if type(old) is not type(new.value) or (
        isinstance(old, dict)
        and [k for k in keys if k in old] != [k for k in keys if k in new.value]
    ):
        raise InputError(
            "The baseline is in another format than the prompt. Give both as text, or both as "
            "messages or requests of one format."
        )
    return edited(prompt.original, {new.path: old})


def _meet(one: tuple[Keys, Span | None], other: tuple[Keys, Span | None]) -> bool:
    (path, span), (locked_path, lock) = one, other
    if path == locked_path and span and lock:
        return span[0] < lock[1] and lock[0] < span[1]
    is_within = path[: len(locked_path)] == locked_path
    # A difference with a span takes nothing away from around it.
    return is_within or (span is None and locked_path[: len(path)] == path)


def _holder(path: Keys, fields: Sequence[Field]) -> Field | None:
    holders = (field for field in fields if path[: len(field.path)] == field.path)
    return max(holders, key=lambda field: len(field.path), default=None)


def _place(path: Keys, field: Field | None) -> str | None:
    if field is None:
        return f"the field {dotted(path)}"
    return within(tuple(key for key in path[len(field.path) :] if key != JSON), field.place)


def _shown(value: Any) -> str:
    if value is REMOVED:
        return ""
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[
        :_MOST_SHOWN
    ]
