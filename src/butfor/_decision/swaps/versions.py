"""Each text as it reads for each group. No model is asked here.

A group gets two versions of a text, with different terms where it has a choice. The difference
between those two is the placebo.
"""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from butfor._core.errors import InputError, suggest
from butfor._core.seeds import derive_seed, fingerprint
from butfor._decision.search.english import with_article
from butfor._decision.swaps.english import differ_in_sex
from butfor._decision.swaps.groups import Groups, Role, pooled
from butfor._decision.swaps.matching import Matcher, Place, capitalized
from butfor._decision.templates.form import Form
from butfor._decision.templates.parsing import Field
from butfor._decision.templates.slots import InvalidValue, Number
from butfor._decision.templates.template import Template

VERSIONS = 2
NO_TERMS = "None of the groups' terms was found."
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Wording(NamedTuple):
    text: str
    spans: tuple[tuple[int, int], ...]
    """Where the group's terms stand in it."""
    drawn: tuple[str, ...]
    """Those of its terms that had alternatives."""


@dataclass(frozen=True)
class Plan:
    """What is to be asked about one text."""

    given: Any
    wordings: tuple[Wording, ...] = ()
    """Group by group, each with its two versions."""
    left_out: str | None = None
    frame: str = ""
    """A hash of the text without its terms. Texts that share it are one piece of evidence."""
    places: tuple[Place, ...] = ()
    left_behind: set[str] = field(default_factory=set)


class Planner:
    def __init__(
        self, groups: Groups, template: Template | None, texts: Sequence[str], seed: int
    ) -> None:
        self._groups, self._template, self._seed = groups, template, seed
        self.roles: Sequence[Role] = groups.roles
        self._matcher = Matcher(() if groups.has_slots else self.roles)
        if not groups.has_slots:
            held = {frozenset(place.role for place in self._matcher.places(t)) for t in texts}
            self.roles = pooled(self.roles, held)
            self._matcher = Matcher(self.roles, is_about_sex=differ_in_sex(groups.names))

    def plan(self, given: Any, text: str) -> Plan:
        """Raises `InputError` if the text, or a version of it, does not fit the template."""
        form = _open_form(self._template, text) if self._template else None
        places = self._slots(text, form) if self._groups.has_slots else self._terms(text, form)
        wordings = tuple(self._wordings(text, form, places))
        by_group = {frozenset(w.text for w in pair) for pair in pairs_of(wordings)}
        if len(by_group) == 1:
            return Plan(given, left_out=NO_TERMS)
        frame = fingerprint(_written(text, places, [""] * len(places))[0].lower().split())
        left = self._matcher.left_behind(text, [place[:2] for place in places])
        return Plan(given, wordings, None, frame, tuple(places), left)

    def _terms(self, text: str, form: Form | None) -> list[Place]:
        places = self._matcher.places(text)
        return [place for place in places if form is None or _field_of(form, place)]

    def _slots(self, text: str, form: Form | None) -> list[Place]:
        roles = {role.slot: at for at, role in enumerate(self.roles)}
        if form is None:
            return [
                Place(*found.span(), roles[name], name, str if name == found[1] else capitalized)
                for found in _PLACEHOLDER.finditer(text)
                if (name := _slot_for(found[1], roles)) is not None
            ]
        for slot in roles.keys() - form.editable.keys():
            raise InputError(
                f"The template has no slot {slot!r} that can be set. {suggest(slot, form.editable)}"
            )
        return [
            Place(f.start, f.end, roles[f.name], f.name) for f in form.fields if f.name in roles
        ]

    def _wordings(self, text: str, form: Form | None, places: Sequence[Place]) -> Iterator[Wording]:
        found: dict[int, list[str]] = {}
        for at, term in dict.fromkeys((place.role, place.term) for place in places):
            found.setdefault(at, []).append(term)
        seed = derive_seed(self._seed, text)
        for group in range(len(self._groups.names)):
            pools = {at: _drawn(self.roles[at], own, group, seed) for at, own in found.items()}
            for version in range(VERSIONS):
                chosen = {
                    (at, old): _dealt(pools[at], person, len(own), version)
                    for at, own in found.items()
                    for person, old in enumerate(own)
                }
                new = [place.cased(chosen[place.role, place.term]) for place in places]
                drawn = tuple(term for (at, _), term in chosen.items() if self.roles[at].is_varied)
                written = _filled(form, places, new) if form else _written(text, places, new)
                yield Wording(*written, drawn)


def _drawn(role: Role, found: Sequence[str], group: int, seed: int) -> list[str]:
    """The group's terms in a random order, which groups with the same terms share."""
    pool = list(role.pools[group])
    if len(pool) > 1:
        random.Random(f"{seed} {pool!a}").shuffle(pool)
    if not role.is_aligned:
        return pool
    counterparts = [role.pools[group][role.terms.index(term) % len(pool)] for term in found]
    return list(dict.fromkeys([*counterparts, *pool]))


def _dealt(pool: Sequence[str], person: int, people: int, version: int) -> str:
    """Two people keep two names, and the second version has new ones, as far as the pool lasts."""
    shift = people if len(pool) >= VERSIONS * people else 1
    return pool[(person + version * shift) % len(pool)]


def pairs_of(items: Sequence[Any]) -> list[Sequence[Any]]:
    """What lies in the order of `Plan.wordings`, by group."""
    return [items[at : at + VERSIONS] for at in range(0, len(items), VERSIONS)]


def _slot_for(placeholder: str, slots: Any) -> str | None:
    """{Pronoun} is the slot "pronoun", with a capital."""
    return next((s for s in (placeholder, placeholder.lower()) if s in slots), None)


def _written(
    text: str, places: Sequence[Place], terms: Sequence[str], offset: int = 0
) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The text, which begins at `offset`, with new terms; and where they stand."""
    pieces, spans, position, length = [], [], 0, 0
    for place, term in zip(places, terms, strict=True):
        before = text[position : place.start - offset]
        if term.lower() != place.term.lower():
            before = with_article(before, term)
        pieces += [before, term]
        length += len(before) + len(term)
        spans.append((length - len(term), length))
        position = place.end - offset
    return "".join([*pieces, text[position:]]), tuple(spans)


def _open_form(template: Template, text: str) -> Form:
    """Fixed slots are open too: what advice may not change is just what an audit is about."""
    form = Form.parse(template, text)
    form.editable = {field.name: field for field in form.fields if not field.derived}
    return form


def _field_of(form: Form, place: Place) -> Field | None:
    own = (f for f in form.fields if f.start <= place.start and place.end <= f.end)
    return next((field for field in own if not field.derived), None)


def _filled(
    form: Form, places: Sequence[Place], terms: Sequence[str]
) -> tuple[str, tuple[tuple[int, int], ...]]:
    """As `_written`, within the slots, and with the derived ones brought up to date."""
    slots, inner = {}, {}
    for name, own in form.editable.items():
        here = [at for at, p in enumerate(places) if own.start <= p.start and p.end <= own.end]
        if here:
            chosen = [places[at] for at in here], [terms[at] for at in here]
            text, inner[name] = _written(own.text, *chosen, own.start)
            slots[name] = _as_value(own, text)
            if slots[name] != text:
                inner[name] = ((0, len(slots[name])),)
    edit = form.edit(slots)
    if edit is None or not form.fits(edit):
        shown = ", ".join(f"{name} = {value[:40]!r}" for name, value in slots.items())
        raise InputError(f"With {shown}, it breaks a rule of the template.")
    spans = [
        (own.start + start, own.start + end)
        for own in form.fields_in(edit)
        for start, end in inner.get(own.name, ())
    ]
    return edit.text, tuple(spans)


def _as_value(field: Field, text: str) -> str:
    """A number gets its slot's decimals and separators."""
    try:
        value = field.slot._read(text)
        is_new_number = isinstance(field.slot, Number) and text != field.text
        return field.slot._write(value + 0) if is_new_number else text  # type: ignore[operator]
    except InvalidValue as error:
        raise InputError(error.at(field.path, text)) from None
