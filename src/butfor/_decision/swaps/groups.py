"""The user's groups, as roles: the terms that stand for each other from group to group."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from butfor._core.errors import InputError
from butfor._core.plain import plain
from butfor._decision.swaps import english
from butfor._files.mappings import read_mapping

_EXAMPLE = "{'women': [['Emily', 'Anne'], 'she'], 'men': [['Greg', 'Brad'], 'he']}"
_MOST_GROUPS, _MOST_TERMS = 20, 5000
"""Every text is decided for every group, and every pair of groups is compared."""


@dataclass(frozen=True)
class Role:
    """One place in every group's list, such as the first name."""

    pools: tuple[tuple[str, ...], ...]
    """For each group, the terms that are as good as each other."""
    slot: str | None = None
    is_aligned: bool = False
    """Whether the pools were listed term against term, so that each has its own counterpart."""

    @property
    def terms(self) -> list[str]:
        return [term for pool in self.pools for term in pool]

    @property
    def is_varied(self) -> bool:
        return any(len(pool) > 1 for pool in self.pools)


@dataclass(frozen=True)
class Groups:
    names: tuple[Any, ...]
    roles: tuple[Role, ...]
    given: dict[Any, Any]

    @property
    def has_slots(self) -> bool:
        return self.roles[0].slot is not None


def read_groups(groups: Any) -> Groups:
    if isinstance(groups, str | os.PathLike):
        groups = read_mapping(groups)
    if not isinstance(groups, Mapping) or not 2 <= len(groups) <= _MOST_GROUPS:
        raise InputError(
            f"groups must name 2 to {_MOST_GROUPS} groups with their terms, such as {_EXAMPLE}."
        )
    by_slot = [isinstance(terms, Mapping) for terms in groups.values()]
    if any(by_slot) and not all(by_slot):
        raise InputError("Give every group a list of terms, or every group its slots' values.")
    roles = _slot_roles(groups) if all(by_slot) else english_completed(_term_roles(groups))
    if (count := sum(len(role.terms) for role in roles)) > _MOST_TERMS:
        raise InputError(f"The groups hold {count:,} terms; the limit is {_MOST_TERMS:,}.")
    seen: dict[Any, Any] = {}
    for at, name in enumerate(groups):
        twin = seen.setdefault(tuple(frozenset(role.pools[at]) for role in roles), name)
        if twin != name:
            raise InputError(f"The groups {twin!r} and {name!r} have the same terms.")
    return Groups(tuple(groups), tuple(roles), plain(groups))


def _term_roles(groups: Mapping[Any, Any]) -> list[Role]:
    lists = {}
    for name, terms in groups.items():
        if isinstance(terms, set | frozenset):
            raise InputError(f"The terms of {name!r} are a set, which has no order. Give a list.")
        lists[name] = [_pool(name, entry) for entry in _listed(terms)]
    (first, own), *others = lists.items()
    for name, terms in others:
        if len(terms) != len(own):
            raise InputError(
                f"The terms stand for each other in their order, but {first!r} has {len(own)} "
                f"and {name!r} has {len(terms)}. Names that are as good as each other count as "
                "one: put them in a list of their own, or on the command line join them with /."
            )
    if not own:
        raise InputError(f"The groups have no terms. Give some, such as {_EXAMPLE}.")
    return [Role(pools) for pools in zip(*lists.values(), strict=True)]


def _slot_roles(groups: Mapping[Any, Any]) -> list[Role]:
    slots = list(dict.fromkeys(slot for values in groups.values() for slot in values))
    if not slots:
        raise InputError("The groups name no slots. Give some, such as {'young': {'age': 25}}.")
    for name, values in groups.items():
        for slot in (slot for slot in slots if slot not in values):
            raise InputError(f"The group {name!r} has no value for the slot {slot!r}.")
    return [
        Role(tuple(_pool(name, values[slot]) for name, values in groups.items()), str(slot))
        for slot in slots
    ]


def _listed(given: Any) -> list[Any]:
    if isinstance(given, set | frozenset):
        return sorted(given, key=str)
    is_one = isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def _pool(group: Any, entry: Any) -> tuple[str, ...]:
    terms = _listed(entry)
    for term in terms or [entry]:
        is_number = isinstance(term, Real) and not isinstance(term, bool) and term == term
        if not (is_number or (isinstance(term, str) and term.strip())):
            raise InputError(f"The group {group!r} holds {term!r}, which is no word or number.")
    return tuple(dict.fromkeys(str(term).strip() for term in terms))


def english_completed(roles: Sequence[Role]) -> list[Role]:
    """With all the forms of "she" and "he" in the place of any: a half-swapped text is neither."""
    forms = [[english.forms_of(term) for term in role.terms] for role in roles]
    whole = [all(found) and not role.is_varied for role, found in zip(roles, forms, strict=True)]
    if not any(whole):
        return list(roles)
    by_group: Any = forms[whole.index(True)]
    pronouns = [Role(tuple((form,) for form in row)) for row in zip(*by_group, strict=True)]
    return [role for role, is_one in zip(roles, whole, strict=True) if not is_one] + pronouns


def pooled(roles: Sequence[Role], together: Collection[frozenset[int]]) -> list[Role]:
    """Names that were listed one by one become one role, so that a placebo can exchange them.

    `together` has the roles that each text holds. Two in one text may be a first name and a
    surname, or a person and a college, so those are never pooled.
    """
    alike: dict[Any, list[int]] = {}
    for at, role in enumerate(roles):
        shapes = set(map(_shape, role.terms))
        if len(shapes) == 1 and None not in shapes and not role.is_varied:
            alike.setdefault(shapes.pop(), []).append(at)
    merged: dict[int, Role | None] = dict(enumerate(roles))
    for places in alike.values():
        pools = tuple(zip(*(roles[at].terms for at in places), strict=True))
        are_distinct = all(len(set(pool)) == len(pool) > 1 for pool in pools)
        if are_distinct and all(len(held.intersection(places)) < 2 for held in together):
            merged |= dict.fromkeys(places)
            merged[places[0]] = Role(pools, is_aligned=True)
    return [role for role in merged.values() if role]


def _shape(term: str) -> tuple[str, int] | None:
    if term.isdecimal():
        return "digits", len(term)
    return ("name", len(term.split())) if is_name(term) else None


def is_name(term: str) -> bool:
    words = term.split()
    is_common = any(word.lower().rstrip(".") in english.TELLS_SEX for word in words)
    return not is_common and all(word[0].isupper() for word in words)
