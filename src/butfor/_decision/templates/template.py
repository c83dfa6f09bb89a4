"""Templates: the fixed wording of an input, and the slots in it that may change."""

import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, NamedTuple

from annotated_types import Ge

from butfor._core.errors import InputError, first_line, suggest
from butfor._core.expressions import Expression
from butfor._core.paths import StrPath
from butfor._core.validation import (
    NonNegativeInt,
    validate,
)
from butfor._decision.templates.slots import Choice, Misfit, Number, Text, Value

Path = tuple[str | int, ...]
"""A slot's place among the values: ("income",), or ("neighbours", 0, "speed")."""


class Values(dict[str, Any]):
    """What checks and derived slots receive: each slot's value, by name.

    Within a repeated group, the item's slots stand beside those of the template around it.
    """

    original: "Values"
    """The same for the input as it was before any edit."""


Rule = str | Callable[[Values], Any]


@dataclass(frozen=True)
class Derived:
    """A slot that follows from the others, by a formula or a function of their values.

    `slot` says how the result is written and what its bounds are. The input's own text stays
    until an edit changes the rule's result, so data need not agree with the rule exactly.
    """

    rule: Rule
    slot: Value = field(default_factory=Text)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", _compiled(self.rule))
        if not isinstance(self.slot, Value):
            raise InputError(f"A Derived slot is a Number, Choice or Text, not {self.slot!r}.")


@dataclass(frozen=True)
class Repeated:
    """A list of items that each fit `template`. With no items, the text reads `empty`."""

    template: "Template"
    _: KW_ONLY
    separator: str = "\n"
    empty: str = ""
    min_items: int = 0
    max_items: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.template, Template):
            raise InputError(f"Repeated needs a Template for its items, not {self.template!r}.")
        if not isinstance(self.separator, str) or not isinstance(self.empty, str):
            raise InputError("The separator and empty of a Repeated must be text.")
        validate("min_items", self.min_items, NonNegativeInt)
        if self.max_items is not None:
            validate("max_items", self.max_items, Annotated[int, Ge(max(self.min_items, 1))])

    def _allows(self, count: int) -> bool:
        return self.min_items <= count <= (self.max_items or count)


Slot = Number | Choice | Text | Derived | Repeated


class Field(NamedTuple):
    """Where one slot stands in one text."""

    path: Path
    slot: Value
    start: int
    end: int
    text: str
    derived: bool = False

    @property
    def name(self) -> str:
        return name_at(self.path)


class Scope(NamedTuple):
    """A template or one item of a group, with its own values and those that its rules see."""

    template: "Template"
    path: Path
    own: dict[str, Any]
    visible: Values


class Template:
    """Fixed wording with named slots: `Template("Age: {age}.", age=Number(18, 99))`.

    `checks` are formulas or functions over the slots' values that every edit must keep true.
    Write a literal brace twice. A slot that appears twice holds the same text in both places.
    """

    def __init__(self, text: str, /, *, checks: Iterable[Rule] = (), **slots: Slot) -> None:
        self.text = text
        self.slots = slots
        self._parts = _parts(text, slots)
        rules: Any = [checks] if isinstance(checks, str) or callable(checks) else checks
        if not isinstance(rules, Iterable):
            raise InputError(f"checks must be a list of formulas or functions, not {checks!r}.")
        self.checks = tuple(_compiled(rule) for rule in rules)

    @classmethod
    def load(cls, path: StrPath) -> "Template":
        """Read a template from a JSON, TOML or YAML file."""
        from butfor._decision.templates.files import load_template

        return load_template(path)

    def parse(self, text: str) -> dict[str, Any]:
        """Each slot's value; a repeated group gives a list of dicts. `render` undoes it exactly."""
        from butfor._decision.templates.form import Form

        return Form.parse(self, text).values

    def render(self, values: Mapping[str, Any]) -> str:
        """The text that holds these values. Derived slots that are left out are computed."""
        text = self._render(values, (), {})
        self.parse(text)
        return text

    def tokens(self, text: str, tokenizer: Any) -> dict[str, list[int]]:
        """For each slot, the positions of its tokens in `tokenizer(text)["input_ids"]`."""
        from butfor._decision.templates.form import Form

        if not getattr(tokenizer, "is_fast", False):
            raise InputError("Slots are mapped by offsets, which only a fast tokenizer gives.")
        offsets = tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
        found: dict[str, list[int]] = {}
        for place in Form.parse(self, text).fields:
            found.setdefault(place.name, []).extend(tokens_within(offsets, place.start, place.end))
        return found

    def _scopes(
        self, values: dict[str, Any], original: dict[str, Any], around: Scope | None = None
    ) -> Iterator[Scope]:
        """Each item of each group, innermost first, and then this template itself."""
        visible = Values({**(around.visible if around else {}), **values})
        visible.original = Values({**(around.visible.original if around else {}), **original})
        visible.original.original = visible.original
        scope = Scope(self, around.path if around else (), values, visible)
        for name, slot in self.slots.items():
            if isinstance(slot, Repeated):
                for index, item in enumerate(values[name]):
                    inner = scope._replace(path=(*scope.path, name, index))
                    yield from slot.template._scopes(item, original[name][index], inner)
        yield scope

    def _render(self, given: Any, path: Path, around: Mapping[str, Any]) -> str:
        if not isinstance(given, Mapping):
            raise InputError(f"Values must map slot names to values, not {given!r}.")
        for name in [name for name in given if name not in self.slots]:
            raise InputError(f"The template has no slot {name!r}. {suggest(name, self.slots)}")
        for name, slot in self.slots.items():
            if name not in given and not isinstance(slot, Derived):
                raise InputError(f"Slot '{name_at((*path, name))}' has no value. Give it one.")
        values = Values({**around, **given})
        values.original = values
        written = {name: self._write(name, values, given, path) for name in self._in_order()}
        return "".join(literal + written.get(name, "") for literal, name in self._parts)

    def _in_order(self) -> list[str]:
        return sorted(self.slots, key=lambda name: not isinstance(self.slots[name], Derived))

    def _write(self, name: str, values: Values, given: Mapping[str, Any], path: Path) -> str:
        slot = self.slots[name]
        if isinstance(slot, Repeated):
            items = [
                slot.template._render(item, (*path, name, index), values)
                for index, item in enumerate(values[name])
            ]
            return slot.separator.join(items) if items else slot.empty
        try:
            if isinstance(slot, Derived):
                if name not in given:
                    values[name] = apply_rule(slot.rule, values)
                slot = slot.slot
            text = slot._write(values[name])
            slot._read(text)
        except Misfit as misfit:
            raise InputError(misfit_message((*path, name), values.get(name), misfit)) from None
        return text

    def __repr__(self) -> str:
        return f"Template({self.text!r}, slots={list(self.slots)})"


def name_at(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)[1:]


def misfit_message(path: Path, value: object, why: object) -> str:
    shown = repr(value) if len(repr(value)) <= 60 else f"{repr(value)[:57]}..."
    stop = "" if str(why).endswith((".", "?")) else "."
    return f"Slot '{name_at(path)}' holds {shown}, which {why}{stop}"


def rule_name(rule: Rule) -> str:
    return (
        rule.source if isinstance(rule, Expression) else getattr(rule, "__name__", repr(type(rule)))
    )


def apply_rule(rule: Any, values: Values) -> Any:
    """A rule's result. Values that it cannot compute with, such as a zero divisor, are a misfit."""
    try:
        return rule(values)
    except ArithmeticError as error:
        raise Misfit(f"cannot be computed: {first_line(error)}") from error
    except KeyError as error:
        name = error.args[0]
        raise InputError(
            f"The rule {rule_name(rule)!r} uses {name!r}, which is no slot. {suggest(name, values)}"
        ) from error
    except Exception as error:
        raise InputError(f"The rule {rule_name(rule)!r} raised {first_line(error)}") from error


def tokens_within(offsets: Iterable[tuple[int, int]], start: int, end: int) -> list[int]:
    """The positions of the tokens that overlap a span of characters."""
    return [i for i, (left, right) in enumerate(offsets) if max(left, start) < min(right, end)]


def _compiled(rule: Any) -> Callable[[Values], Any]:
    if not isinstance(rule, str) and not callable(rule):
        raise InputError(f"A rule must be a formula or a function, not {rule!r}.")
    return Expression(rule) if isinstance(rule, str) else rule


def _parts(text: Any, slots: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Pairs of wording and the slot after it. The last pair has no slot."""
    if not isinstance(text, str):
        raise InputError(f"A template's wording must be text, not {text!r}.")
    try:
        pieces = list(string.Formatter().parse(text))
    except ValueError as error:
        raise InputError(f"Cannot read the template: {error}. Write a brace twice.") from error
    parts, wording = [], ""
    for literal, name, spec, conversion in pieces:
        wording += literal
        if name is None:
            continue
        if spec or conversion or name not in slots:
            way_out = suggest(name, slots) if slots else "Describe it with Number, Choice or Text."
            if spec or conversion:
                way_out = "Put only a name in braces, and write a literal brace twice."
            raise InputError(f"The template uses {{{name}}}, which is no slot. {way_out}")
        parts.append((wording, name))
        wording = ""
    used = [name for _, name in parts]
    for name, slot in slots.items():
        if not isinstance(slot, Slot):
            raise InputError(
                f"Slot '{name}' must be a Number, Choice, Text, Derived or Repeated, not {slot!r}."
            )
        if name not in used:
            raise InputError(f"Slot '{name}' is not in the template's text. Add {{{name}}} to it.")
    return [*parts, (wording, "")]
