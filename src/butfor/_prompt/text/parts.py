"""Which parts of a prompt a search may mask: the units, from coarse to fine, less the locks."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any

from butfor._core.errors import InputError, check_choice
from butfor._core.plain import name_of, plain
from butfor._models.errors import reported_as
from butfor._prompt.text.prompt import Part, Prompt, Segment
from butfor._prompt.text.units import UNITS, Span, matches, trimmed

MOST_PARTS = 20_000
"""The search holds a few hundred numbers for each part, and goes over them in every round."""
_ROLES = ("system", "developer", "user", "assistant", "tool", "tools")
_QUOTE = re.compile(r'(?<!\\)"')


class PartRules:
    """The user's `unit`, `locked` and `locked_roles`, checked once and applied to any prompt."""

    def __init__(self, unit: Any, locked: Any, locked_roles: str | Iterable[str]) -> None:
        is_list = isinstance(unit, list | tuple)
        self.levels = list(unit) if is_list and not _is_span_list(unit) else [unit]
        for level in self.levels or [unit]:
            if isinstance(level, str):
                check_choice("unit", level, UNITS)
            elif not (callable(level) or isinstance(level, re.Pattern) or _is_span_list(level)):
                raise InputError(
                    f"A unit is a name such as 'sentence', a compiled pattern, a function or a "
                    f"list of (start, end) spans, not {level!r:.60}."
                )
        single = isinstance(locked, str) or _is_span(locked) or not isinstance(locked, Iterable)
        self.locks = [locked] if single else list(locked)
        for lock in self.locks:
            if not (lock and (isinstance(lock, str | re.Pattern) or _is_span(lock))):
                raise InputError(f"A lock is a text, a compiled pattern or a span, not {lock!r}.")
        self.roles = [locked_roles] if isinstance(locked_roles, str) else list(locked_roles)
        for role in self.roles:
            check_choice("role", role, _ROLES)

    def cuts_across_values(self, text: str) -> bool:
        """Whether the user's own unit takes this JSON as text, as one that matches objects does."""
        return any(
            any(_QUOTE.search(match[0]) for match in level.finditer(text))
            if isinstance(level, re.Pattern) and level is self.levels[0]
            else not isinstance(level, str | re.Pattern)
            for level in self.levels
        )

    def settings(self) -> dict[str, Any]:
        levels = [_shown(level) for level in self.levels]
        locks = {"locked": [_shown(lock) for lock in self.locks], "locked_roles": self.roles}
        return {"unit": levels[0] if len(levels) == 1 else levels} | {
            name: value for name, value in locks.items() if value
        }


class Parts:
    """One prompt's parts. `top` holds the coarsest, and `finer` divides any of them further.

    `tools` holds each tool as a whole. They overlap their descriptions in `top`, and to remove a
    tool cures any misuse of it, so a search turns to them last: see `last_resort`.
    """

    def __init__(self, prompt: Prompt, rules: PartRules) -> None:
        self._prompt, self._levels = prompt, rules.levels
        self.depth = len(self._levels)
        found = [(lock, _locked_spans(prompt, lock)) for lock in rules.locks]
        self.unmatched = [_shown(lock) for lock, spans in found if not spans]
        self.locked = sorted(span for _, spans in found for span in spans)
        wholes = [
            Part(index, 0, len(segment.text))
            for index, segment in enumerate(prompt.segments)
            if segment.role not in rules.roles
        ]
        self.tools = [w for w in wholes if self._is_tool(w) and not self._holds(w, self.locked)]
        self.top = self.finer((whole for whole in wholes if not self._is_tool(whole)), 0)
        if not self.top:
            self.top, self.tools = self.tools, []
        if not self.top:
            raise InputError("The prompt has no part to mask. Lock less, or choose another unit.")

    def last_resort(self, found: Iterable[Iterable[Part]]) -> list[Part]:
        """What is left to search after `top` gave these explanations.

        If it gave none, a tool and a text may each cause the trait, and both must go.
        """
        blamed = [part for mask in found for part in mask]
        tools = [tool for tool in self.tools if not self._holds(tool, blamed)]
        return tools if blamed or not tools else sorted([*self.top, *tools])

    def _is_tool(self, part: Part) -> bool:
        return self._prompt.segments[part.segment].kind == "tool"

    def _holds(self, tool: Part, parts: Iterable[Part]) -> bool:
        segments = self._prompt.segments
        path = segments[tool.segment].path
        return any(segments[part.segment].path[: len(path)] == path for part in parts)

    def finer(self, parents: Iterable[Part], level: int) -> list[Part]:
        """The parts of this level that lie within the parents, in reading order."""
        parts = [
            unlocked
            for parent in sorted(parents)
            for part in self._divide(parent, self._levels[level])
            for unlocked in self._unlocked(part)
        ]
        if len(parts) > MOST_PARTS:
            raise InputError(
                f"The prompt has {len(parts):,} parts, and the limit is {MOST_PARTS:,}. "
                "Start with a coarser unit, as in unit=['paragraph', 'sentence', 'word']."
            )
        return parts

    def _divide(self, parent: Part, unit: Any) -> list[Part]:
        if _is_span_list(unit):
            parts = sorted(part for span in unit for part in _located(self._prompt, span))
        elif self._prompt.segments[parent.segment].kind != "text":
            parts = [parent] if isinstance(unit, str) else []
        else:
            spans, start = _split(self._prompt.text_of(parent), unit), parent.start
            parts = sorted(Part(parent.segment, start + a, start + b) for a, b in spans)
        for left, right in pairwise(parts):
            if left.overlaps(right):
                raise InputError(f"The spans {left[1:]} and {right[1:]} overlap. Parts cannot.")
        return [part for part in parts if parent.covers(part)]

    def _unlocked(self, part: Part) -> list[Part]:
        """What is left of a part around the locks. Punctuation left on its own is dropped."""
        if not (overlapping := list(filter(part.overlaps, self.locked))):
            return [part]
        if self._prompt.segments[part.segment].kind != "text":
            return []
        text = self._prompt.segments[part.segment].text
        spans = trimmed(text, _around(part, overlapping))
        return [Part(part.segment, a, b) for a, b in spans if any(c.isalnum() for c in text[a:b])]


def _around(part: Part, locks: Sequence[Part]) -> Iterator[Span]:
    start = part.start
    for lock in locks:
        yield start, max(start, lock.start)
        start = max(start, lock.end)
    yield start, max(start, part.end)


def _split(text: str, unit: Any) -> list[Span]:
    if isinstance(unit, str | re.Pattern):
        return trimmed(text, (UNITS[unit] if isinstance(unit, str) else matches(unit))(text))
    with reported_as(InputError, f"The unit {name_of(unit)}"):
        spans = [tuple(span) for span in unit(text)]
    for span in spans:
        if not (_is_span(span) and len(span) == 2 and 0 <= span[0] <= span[1] <= len(text)):
            raise InputError(
                f"The unit {name_of(unit)} gave {span!r:.60}, which is not a (start, end) span "
                f"of a text of {len(text):,} characters."
            )
    return [(int(start), int(end)) for start, end in spans if start < end]


def _located(prompt: Prompt, span: Sequence[int]) -> list[Part]:
    """`(start, end)` of a text, or `(message, start, end)` of chat messages, as parts."""
    message, (start, end) = span[0] if len(span) == 3 else None, span[-2:]
    fields = dict.fromkeys(s.field for s in prompt.segments if s.field.kind == "text")
    spoken = [field for field in fields if field.role != "tools"]
    for field in sorted(spoken, key=lambda field: field.offset is None):
        offset = field.offset or 0
        inside = offset <= start < end <= offset + len(field.text)
        if inside and (len(spoken) == 1 if message is None else field.message == message):
            return [
                part
                for index, segment in enumerate(prompt.segments)
                if segment.field is field
                for part in parts_within(index, segment, [(int(start) - offset, int(end) - offset)])
            ]
    raise InputError(
        f"The span {tuple(span)} is not within the prompt. Give (start, end) for a text, and "
        "(message, start, end) for chat messages."
    )


def parts_within(index: int, segment: Segment, spans: Iterable[Span]) -> Iterator[Part]:
    """The segment's share of spans that count in its field's text, which may be JSON."""
    for start, end in spans:
        first = max(0, bisect_right(segment.starts, start) - 1)
        if first < (last := min(len(segment.text), bisect_left(segment.starts, end))):
            yield Part(index, first, last)


def _locked_spans(prompt: Prompt, lock: Any) -> list[Part]:
    if _is_span(lock):
        return _located(prompt, lock)
    if isinstance(lock, str):  # Locking "art" must leave "start" alone, in scripts before Thai.
        edges = [edge.isalnum() and edge < "\u0e00" for edge in (lock[0], lock[-1])]
        lock = re.compile(r"(?<!\w)" * edges[0] + re.escape(lock) + r"(?!\w)" * edges[1])
    as_written = {f: matches(lock)(f.text) for f in {s.field for s in prompt.segments}}
    found = set[Part]()
    for index, segment in enumerate(prompt.segments):
        if segment.kind != "media":
            found.update(Part(index, *m.span()) for m in lock.finditer(segment.text) if m[0])
            found.update(
                parts_within(index, segment, (s for s in as_written[segment.field] if s[0] < s[1]))
            )
    return sorted(found)


def _is_span(value: Any) -> bool:
    is_pair = isinstance(value, list | tuple) and len(value) in (2, 3)
    return is_pair and all(isinstance(number, Integral) for number in value)


def _is_span_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(map(_is_span, value))


def _shown(value: Any) -> Any:
    return f"/{value.pattern}/" if isinstance(value, re.Pattern) else plain(value)
