"""A template as plain data: read from a file, and written into a result's settings."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, asdict, fields
from typing import Any

from butfor._core.errors import InputError, check_choice
from butfor._core.paths import StrPath
from butfor._core.validation import validate
from butfor._decision.templates.rules import rule_name
from butfor._decision.templates.slots import Choice, Number, Text
from butfor._decision.templates.structure import BaseTemplate, Derived, Repeated, Slot

_KINDS: dict[str, Any] = {"number": Number, "choice": Choice, "text": Text, "repeated": Repeated}
_NUMBERS = ("low", "high", "decimals", "max_length", "min_items", "max_items")
_TEMPLATE_KEYS = ("text", "slots", "checks")


def load_template(path: StrPath, build: type[BaseTemplate]) -> Any:
    """The file's template as a `build`, and so those of its groups."""
    from butfor._files.mappings import read_mapping

    mapping = read_mapping(path)
    try:
        return _template(mapping, build)
    except InputError as error:
        raise InputError(f"In '{path}': {error}") from error


def describe(template: BaseTemplate) -> dict[str, Any]:
    """The file's layout, with a function's name in place of a formula."""
    checks = {"checks": [rule_name(check) for check in template.checks]} if template.checks else {}
    slots = {name: _describe_slot(slot) for name, slot in template.slots.items()}
    return {"text": template.text, "slots": slots, **checks}


def rules_of(template: BaseTemplate) -> list[Any]:
    rules: list[Any] = list(template.checks)
    for slot in template.slots.values():
        if isinstance(slot, Derived | Repeated):
            rules += [slot.rule] if isinstance(slot, Derived) else rules_of(slot.template)
    return rules


def _describe_slot(slot: Slot) -> dict[str, Any]:
    if isinstance(slot, Derived):
        return {**_describe_slot(slot.slot), "derived": rule_name(slot.rule)}
    described = {"type": type(slot).__name__.lower()}
    if isinstance(slot, Repeated):
        own = {key: value for key, value in vars(slot).items() if key != "template"}
        return {**described, **describe(slot.template), **own}
    defaults = {field.name: field.default for field in fields(slot)}
    return described | {key: value for key, value in asdict(slot).items() if value != defaults[key]}


def _template(mapping: Mapping[str, Any], build: type[BaseTemplate]) -> BaseTemplate:
    for key in mapping:
        check_choice("key", key, _TEMPLATE_KEYS)
    slots = mapping.get("slots")
    if "text" not in mapping or not isinstance(slots, Mapping):
        raise InputError("A template needs its 'text', and 'slots' that describe each by name.")
    built: dict[str, Any] = {}
    for name, spec in slots.items():
        try:
            if name == "checks":
                raise InputError("That name is taken. Choose another.")
            built[str(name)] = _slot(spec, build)
        except InputError as error:
            raise InputError(f"Slot '{name}': {error}") from error
    return build(mapping["text"], checks=mapping.get("checks") or (), **built)


def _typed(key: str, value: Any) -> Any:
    """Files often hold numbers and flags in quotes."""
    if key in _NUMBERS and isinstance(value, str) and re.fullmatch(r"\s*-?\d+(\.\d+)?\s*", value):
        value = float(value) if "." in value else int(value)
    if key in _NUMBERS and isinstance(value, float) and value.is_integer():
        return int(value)
    if key in ("type", "fixed") and isinstance(value, str):
        word = value.strip().lower()
        return {"true": True, "false": False}.get(word, word)
    return value


def _slot(spec: Any, build: type[BaseTemplate]) -> Slot:
    if not isinstance(spec, Mapping):
        raise InputError(f"Describe it by a type and its settings, not by {spec!r}.")
    spec = {key: _typed(key, value) for key, value in spec.items() if value is not None}
    if "type" not in spec:
        raise InputError(f"It needs a type: {', '.join(_KINDS)}.")
    check_choice("type", spec["type"], _KINDS)
    kind = _KINDS[spec["type"]]
    own = {field.name: field for field in fields(kind) if field.name != "template"}
    known = ["type", *own, *(_TEMPLATE_KEYS if kind is Repeated else ["derived"])]
    for key in spec:
        check_choice("key", key, known)
    for key, field in own.items():
        if key not in spec and field.default is MISSING:
            raise InputError(f"A {spec['type']} needs '{key}'.")
    validate("fixed", spec.get("fixed", False), bool)
    given = {key: spec[key] for key in own if key in spec}
    if kind is Repeated:
        item = {key: spec[key] for key in _TEMPLATE_KEYS if key in spec}
        return Repeated(_template(item, build), **given)
    slot: Number | Choice | Text = kind(**given)
    return Derived(spec["derived"], slot) if "derived" in spec else slot
