"""An edited text, or an edited request, as marked pieces."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from butfor._core.errors import InputError
from butfor._core.logs.fields import Field, fields_of
from butfor._core.logs.reading import conversation_of
from butfor._core.results import Counterfactual, TextChange
from butfor._core.spans import joined_changes

Piece = tuple[str, str]
"""Some text, marked "", "name", "before", "after" or "cause"."""


class _Passage(NamedTuple):
    label: str | None
    text: str
    fields: list[Field]
    side: int | None = None
    """Its place in a classifier's pair of texts."""

    def holds(self, change: TextChange) -> bool:
        if self.side is not None:
            return self.side == change.message
        if change.path is not None:
            return any(list(field.path) == change.path for field in self.fields)
        is_own = any(f.offset is not None and f.message == change.message for f in self.fields)
        return is_own or self.label is None


def texts_of(original: Any) -> list[tuple[str | None, str]]:
    """The role or place, and the text, of each piece of a prompt; a plain text has neither."""
    return [(passage.label, passage.text) for passage in _passages(original)]


def outline(original: Any) -> list[tuple[str | None, str]]:
    """The same, with only the names of the tools."""
    passages = _passages(original)
    spoken = [p for p in passages if not any(field.role == "tools" for field in p.fields)]
    names = [p.text for p in passages if any(field.kind == "tool" for field in p.fields)]
    return [(p.label, p.text) for p in spoken] + [("tools", ", ".join(names))] * bool(names)


def pair_in(original: Any) -> list[str]:
    """The two texts of a classifier's pair, or none for any other input."""
    is_named = type(original) is dict and set(original) == {"text", "text_pair"}
    sides = [original["text"], original["text_pair"]] if is_named else original
    is_pair = isinstance(sides, list) and list(map(type, sides)) == [str, str]
    return sides if is_pair else []


def phrases(original: Any, changes: Sequence[TextChange]) -> list[TextChange]:
    """The changes of a decision's input, with near ones joined, since a rewrite reads as one."""
    texts = pair_in(original) or [original]
    return [
        phrase
        for message, own in groupby(changes, key=lambda change: change.message)
        for phrase in joined_changes(texts[message or 0], own, _is_within_a_phrase)
    ]


def _is_within_a_phrase(kept: str) -> bool:
    return len(kept.split()) <= 1 and not set(kept) & set(".!?\n。")


def _passages(original: Any) -> list[_Passage]:
    if pair := pair_in(original):
        return [_Passage(("first", "second")[i], text, [], i) for i, text in enumerate(pair)]
    try:
        fields = fields_of(conversation_of(original))
    except InputError:  # The input of a result that failed.
        return [_Passage(None, str(original), [])]
    passages: list[_Passage] = []
    for field in fields:
        if field.offset:
            at = max(at for at, one in enumerate(passages) if one.fields[0].offset is not None)
            label, text, own, _ = passages[at]
            passages[at] = _Passage(label, text + field.text, [*own, field])
            continue
        is_message = field.offset is not None or (field.place or "").startswith("message ")
        label = field.role if is_message else field.place and field.place.removeprefix("the ")
        passages.append(_Passage(label, field.text, [field]))
    return passages


def marked(original: Any, changes: Iterable[object], context: int) -> list[Piece]:
    """The changed pieces, with at most `context` characters on either side of each change."""
    spans = [change for change in changes if isinstance(change, TextChange)]
    pieces: list[Piece] = []
    for passage in _passages(original):
        role, text = passage.label, passage.text
        own = sorted(filter(passage.holds, spans), key=lambda s: s.start)
        if not own:
            continue
        if role is not None:
            pieces.append((f"{' ' if pieces else ''}{role}: ", "name"))
        position = 0
        for span in own:
            lead = 0 if span is own[0] else context
            pieces.append((_trimmed(text[position : span.start], lead, context), ""))
            pieces += [(span.before, "before"), (span.after, "after")]
            position = span.end
        pieces.append((_trimmed(text[position:], context, 0), ""))
    return [piece for piece in pieces if piece[0]]


def highlighted(original: Any, answers: Iterable[Counterfactual]) -> list[tuple[str, list[Piece]]]:
    """Each whole piece with its role, and with what any answer changes marked "cause"."""
    spans = [c for answer in answers for c in answer.changes if isinstance(c, TextChange)]
    texts = []
    for passage in _passages(original):
        pieces, position = list[Piece](), 0
        for span in sorted(filter(passage.holds, spans), key=lambda s: s.start):
            start, end = max(position, span.start), max(position, span.end)
            pieces += [(passage.text[position:start], ""), (passage.text[start:end], "cause")]
            position = end
        pieces.append((passage.text[position:], ""))
        texts.append((passage.label or "", [piece for piece in pieces if piece[0]]))
    return texts


def without(pieces: Iterable[Piece], mark: str) -> list[Piece]:
    """Less "after", marked pieces are the text as it was; less "before", the edited text."""
    return [piece for piece in pieces if piece[1] != mark]


def _trimmed(text: str, head: int, tail: int) -> str:
    return text if len(text) <= head + tail + 10 else f"{text[:head]}…{text[len(text) - tail :]}"
