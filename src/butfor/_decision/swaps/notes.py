"""What an audit of swaps guessed, left as it was, or left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from butfor._core.swaps import SwappedText
from butfor._decision.swaps import english
from butfor._decision.swaps.groups import Groups, Role, is_name
from butfor._decision.swaps.versions import Plan

_MOST_LISTED, _MOST_REASONS = 8, 3


def _texts(count: int) -> str:
    return f"{count:,} text{'s' * (count != 1)}"


def _some(items: Iterable[Any]) -> str:
    listed = list(map(str, items))
    return ", ".join(listed[:_MOST_LISTED]) + ", ..." * (len(listed) > _MOST_LISTED)


def _numbered(numbers: Sequence[int]) -> str:
    return f"{_texts(len(numbers))} (number {_some(numbers)})"


def left_out(texts: Sequence[SwappedText]) -> Iterator[str]:
    numbers: dict[str, list[int]] = {}
    for number, text in enumerate(texts, 1):
        if text.left_out:
            numbers.setdefault(text.left_out, []).append(number)
    commonest = sorted(numbers.items(), key=lambda pair: -len(pair[1]))
    for reason, own in commonest[:_MOST_REASONS]:
        yield f"Left out {_numbered(own)}: {reason}"
    if rest := sum(len(own) for _, own in commonest[_MOST_REASONS:]):
        yield f"Left out {_texts(rest)} for other reasons, which the table of versions gives."


def swapping(groups: Groups, roles: Sequence[Role], plans: Sequence[Plan]) -> Iterator[str]:
    numbered = {number: plan for number, plan in enumerate(plans, 1) if plan.wordings}
    plans = list(numbered.values())
    found = {place.role for plan in plans for place in plan.places}
    unused = [r for at, r in enumerate(roles) if at not in found and not _is_pronoun(r)]
    if unused:
        shown = _some(f"{{{role.slot}}}" if role.slot else repr(role.terms[0]) for role in unused)
        yield f"No text holds {shown}" + ("." if groups.has_slots else ", or a counterpart.")
    if groups.has_slots:
        return
    for role in (role for role in roles if role.is_aligned):
        yield (
            f"For the placebo, {_some(role.pools[0])} were taken to be as good as each other, "
            "and so were their counterparts."
        )
    if any(english.forms_of(place.term) and _is_form(place) for p in plans for place in p.places):
        yield (
            'All the forms of "she" and "he" were swapped. The next word decides whether "her" '
            'becomes "his" or "him".'
        )
    if behind := Counter(word for plan in plans for word in sorted(plan.left_behind)):
        shown = _some(f'"{word}" in {_texts(n)}' for word, n in behind.most_common())
        yield f"Not swapped, though they may tell the group: {shown}. Add those that do."
    names = {at for at, role in enumerate(roles) if all(map(is_name, role.terms))}
    nameless = [n for n, p in numbered.items() if names.isdisjoint(at.role for at in p.places)]
    if names and nameless:
        yield (
            f"None of the listed names is in {_numbered(nameless)}. Any other name there stays the "
            "same for every group, which can hide a gap."
        )
    if mixed := [number for number, plan in numbered.items() if _is_mixed(plan, roles)]:
        yield (
            f"The terms in {_numbered(mixed)} come from several groups. Each version gives all of "
            "them to one group."
        )


def _is_pronoun(role: Role) -> bool:
    return role.slot is None and all(map(english.forms_of, role.terms))


def _is_form(place: Any) -> bool:
    return place.term not in ("she", "he")


def _is_mixed(plan: Plan, roles: Sequence[Role]) -> bool:
    owners = [
        {group for group, pool in enumerate(roles[place.role].pools) if place.term in pool}
        for place in plan.places
    ]
    return not set.intersection(*owners)
