"""A prompt as segments that can be edited: plain text, chat messages or a logged request."""

import copy
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._core.logs.fields import Field, Kind, fields_of, media_of, not_searched, within
from butfor._core.logs.nodes import REMOVED, Keys, edited
from butfor._core.logs.reading import as_plain, conversation_of
from butfor._core.results import TextChange
from butfor._core.spans import apply_changes
from butfor._prompt.text.values import escaped, is_json, scalar, values_in

_TOOL_SETTINGS = ("tool_choice", "parallel_tool_calls", "function_call")
"""Servers reject these in a request that has no tools."""


class Segment(NamedTuple):
    """One string of a prompt, one value of a string that is JSON, an image or a tool.

    Only the kind "text" can be divided. A part of any other kind is its whole segment.
    """

    text: str
    field: Field
    """The string, image or tool of the request that it is, or lies within."""
    kind: Kind
    place: str | None
    starts: Sequence[int]
    """Where each of its characters starts in the field's text, and where the last one ends."""
    escapes: int = 0

    @property
    def path(self) -> Keys:
        return self.field.path

    @property
    def message(self) -> int | None:
        return self.field.message

    @property
    def role(self) -> str | None:
        return self.field.role if self.field.place else None

    @property
    def is_removable(self) -> bool:
        """Whether it has no text to mask, and is taken out of the request instead."""
        return self.kind in ("media", "tool")


class Part(NamedTuple):
    """A span of one segment: the smallest thing that a search masks."""

    segment: int
    start: int
    end: int

    def covers(self, other: "Part") -> bool:
        return self.segment == other.segment and self.start <= other.start <= other.end <= self.end

    def overlaps(self, other: "Part") -> bool:
        return self.segment == other.segment and self.start < other.end and other.start < self.end


class Prompt:
    """Edits keep the request's shape: roles, identifiers and settings stay, and JSON stays JSON.

    `as_text` says of a message that is JSON whether to leave it undivided, for the user's own unit.
    """

    def __init__(self, prompt: Any, as_text: Callable[[str], bool] = lambda text: False) -> None:
        self.original = as_plain(prompt)
        self.conversation = conversation_of(self.original)
        self._fields = fields_of(self.conversation)
        self.segments = [one for field in self._fields for one in _segments(field, as_text)]
        if not any(segment.text.strip() for segment in self.segments):
            raise InputError("The prompt is empty. Give some text to explain.")

    def text_of(self, part: Part) -> str:
        return self.segments[part.segment].text[part.start : part.end]

    def not_searched(self) -> list[str]:
        """What the model reads but no segment holds, in words."""
        in_json = any(segment.place != segment.field.place for segment in self.segments) or any(
            (field.place or "").startswith("the field ") for field in self._fields
        )
        return not_searched(self.conversation, self._fields) + ["the keys of JSON"] * in_json

    def change(self, part: Part, after: str, needed: bool | None = None) -> TextChange:
        """One replacement as a result reports it: as it stands in the request, escapes and all."""
        segment = self.segments[part.segment]
        field, start, end = segment.field, segment.starts[part.start], segment.starts[part.end]
        if segment.kind == "value":
            after = json.dumps(scalar(after), ensure_ascii=False)
        return TextChange(
            (field.offset or 0) + start,
            (field.offset or 0) + end,
            field.text[start:end],
            "" if segment.is_removable else escaped(after, segment.escapes),
            message=field.message,
            needed=needed,
            place=segment.place,
            path=list(field.path) if field.place else None,
            whole=segment.is_removable or None,
        )

    def edited(self, replacements: Iterable[tuple[Part, str]]) -> Any:
        """A copy in the original's shape, with each span replaced. Spans must not overlap."""
        changes: dict[Field, list[TextChange]] = defaultdict(list)
        for part, after in sorted(replacements):
            changes[self.segments[part.segment].field].append(self.change(part, after))
        edits = {field.path: _new_value(field, own) for field, own in changes.items()}
        return copy.deepcopy(edited(self.original, edits | self._repairs(edits)))

    def _repairs(self, edits: Mapping[Keys, Any]) -> dict[Keys, Any]:
        """What keeps a request valid once its last tool, or all of a message's content, is gone."""
        if not (gone := {path for path, new in edits.items() if new is REMOVED}):
            return {}
        body, tools = self.conversation.body, self.conversation.tools
        repairs: dict[Keys, Any] = {}
        if self.conversation.apis and tools and all(tool.node.path in gone for tool in tools):
            repairs = {body.at(n).path: REMOVED for n in ("tools", "functions", *_TOOL_SETTINGS)}
        for media in media_of(self.conversation):
            *holder, position = path = media.node.path
            size = len(holder)
            left = (f for f in self._fields if f.path[:size] == path[:-1] and f.path not in gone)
            if position == 0 and not any(left):
                repairs[path] = media.stand_in
        return repairs


def _segments(field: Field, as_text: Callable[[str], bool]) -> Iterator[Segment]:
    is_message = field.offset is not None or field.place is None
    if field.kind != "text" or not is_json(field.text) or (is_message and as_text(field.text)):
        yield Segment(field.text, field, field.kind, field.place, range(len(field.text) + 1))
        return
    for value in values_in(field.text):
        kind: Kind = "text" if value.is_string else "value"
        place = within(value.keys, field.place)
        yield Segment(value.text, field, kind, place, value.starts, value.escapes)


def _new_value(field: Field, changes: list[TextChange]) -> Any:
    if field.kind == "text":
        return apply_changes(" " * (field.offset or 0) + field.text, changes)[field.offset :]
    return json.loads(changes[0].after) if field.kind == "value" else REMOVED
