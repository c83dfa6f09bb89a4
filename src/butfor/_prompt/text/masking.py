"""From a set of parts to the prompt with those parts masked, deleted or replaced."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from butfor._core.awaiting import awaited
from butfor._core.errors import InputError
from butfor._core.plain import name_of
from butfor._core.results import TextChange
from butfor._models.errors import reported_as
from butfor._prompt.text.prompt import Part, Prompt

Mask = frozenset[Part]
"""The parts to mask. The empty set stands for the original prompt."""
Replacement = str | Callable[[str], str]

NOTHING: Mask = frozenset()


class Masker:
    def __init__(self, prompt: Prompt, replacement: Replacement, locked: Collection[Part]) -> None:
        self.prompt, self._replacement, self._locked = prompt, replacement, locked
        # A function such as a paraphraser is asked once, so that each mask stays one prompt.
        self._replaced: dict[Part, str] = {}

    def render(self, mask: Mask) -> Any:
        return self.prompt.edited(self._replacements(mask))

    def changes(self, mask: Mask, needed: Collection[Part] | None = None) -> tuple[TextChange, ...]:
        """The edits as a result reports them. `needed` holds the parts shown to be needed."""
        return tuple(
            self.prompt.change(span, after, None if needed is None else part in needed)
            for part, (span, after) in zip(sorted(mask), self._replacements(mask), strict=True)
        )

    def _replacements(self, mask: Mask) -> Iterator[tuple[Part, str]]:
        previous = Part(-1, 0, 0)
        parts = sorted(mask)
        for part, following in zip(parts, [*parts[1:], previous], strict=False):
            text = self._text_for(part)
            previous = part if text else self._with_space(part, previous, following)
            yield previous, text

    def _text_for(self, part: Part) -> str:
        if self.prompt.segments[part.segment].is_removable:
            return ""
        if isinstance(self._replacement, str):
            return self._replacement
        if part not in self._replaced:
            source, before = f"The mask {name_of(self._replacement)}", self.prompt.text_of(part)
            with reported_as(InputError, source):
                after = awaited(self._replacement(before))
            if not isinstance(after, str):
                raise InputError(f"{source} gave {after!r:.40} for {before!r:.40}, not text.")
            self._replaced[part] = after
        return self._replaced[part]

    def _with_space(self, part: Part, previous: Part, following: Part) -> Part:
        """A deleted part takes the white space on one side along, so that no hole is left.

        It takes the side with fewer line breaks, which keeps the prompt's layout.
        """
        text = self.prompt.segments[part.segment].text
        floor = previous.end if previous.segment == part.segment else 0
        ceiling = following.start if following.segment == part.segment else len(text)
        before, after = text[floor : part.start], text[part.end : ceiling]
        left, right = before[len(before.rstrip()) :], after[: len(after) - len(after.lstrip())]
        left_is_taken = not before and (floor == 0 or text[floor - 1].isspace())
        if right and (left_is_taken or right.count("\n") < left.count("\n")):
            wider = part._replace(end=part.end + len(right))
        elif right or part.end == len(text):
            wider = part._replace(start=part.start - len(left))
        else:
            wider = part
        return part if any(map(wider.overlaps, self._locked)) else wider
