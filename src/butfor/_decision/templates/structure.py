"""The structure of a template: its wording, its slots and groups, and what each rule can see."""

import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any, NamedTuple

from annotated_types import Ge

from butfor._core.errors import InputError, suggest
from butfor._core.validation import NonNegativeInt, validate
from butfor._decision.templates.rules import SlotRule, SlotValues, compile_rule
from butfor._decision.templates.slots import SlotPath, Text, ValueSlot


@dataclass(frozen=True)
class Derived:
    """A slot that follows from the others, and does not count as a change.

    The input's own text stays until an edit changes the rule's result, so data need not agree with
    the rule exactly. Derived slots are updated in the order in which they are declared.

    Attributes:
        rule: A formula over the slots' names, such as `"income // 12"`, or a function of a dict
            of their values. The dict's `original` holds the values from before the edit.
        slot: A `Number`, `Choice` or `Text` that says how the result is written and what its
            bounds are. By default it is any text.

    Raises:
        InputError: If the formula cannot be read, or `slot` is of another kind.

    Example:
        >>> from butfor import Derived, Number, Template
        >>> pay = Template(
        ...     "{yearly} a year, or {monthly} a month",
        ...     yearly=Number(0, 240_000),
        ...     monthly=Derived("yearly // 12", Number(0, 20_000)),
        ... )
        >>> pay.render({"yearly": 36_000})
        '36000 a year, or 3000 a month'
    """

    rule: SlotRule
    slot: ValueSlot = field(default_factory=Text)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", compile_rule(self.rule))
        if not isinstance(self.slot, ValueSlot):
            raise InputError(f"A Derived slot is a Number, Choice or Text, not {self.slot!r}.")


@dataclass(frozen=True)
class Repeated:
    """A list of items that each fit a template. Edits change items, and never add or remove one.

    The items' slots have names such as `debts[1].amount`. An item's rules see its own slots and
    those of the template around it.

    Attributes:
        template: The `Template` of one item.
        separator: The text between two items.
        empty: The text that stands for a list without items.
        min_items: The fewest items that an input may hold.
        max_items: The most, or None for any number.

    Raises:
        InputError: If `template` is no `Template`, or `max_items` is below `min_items`.

    Example:
        >>> from butfor import Number, Repeated, Template
        >>> debt = Template("${amount}", amount=Number(0, 50_000))
        >>> form = Template("Debts: {debts}.", debts=Repeated(debt, separator=", ", empty="none"))
        >>> form.parse("Debts: $900, $7000.")
        {'debts': [{'amount': 900}, {'amount': 7000}]}
        >>> form.parse("Debts: none.")
        {'debts': []}
    """

    template: "BaseTemplate"
    _: KW_ONLY
    separator: str = "\n"
    empty: str = ""
    min_items: int = 0
    max_items: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.template, BaseTemplate):
            raise InputError(f"Repeated needs a Template for its items, not {self.template!r}.")
        validate("separator", self.separator, str)
        validate("empty", self.empty, str)
        validate("min_items", self.min_items, NonNegativeInt)
        validate("max_items", self.max_items, Annotated[int, Ge(max(self.min_items, 1))] | None)

    def _allows(self, count: int) -> bool:
        return self.min_items <= count <= (self.max_items or count)


Slot = ValueSlot | Derived | Repeated


class BaseTemplate:
    """What a `Template` is made of, which is all that the parser and the searches need of it."""

    def __init__(self, text: str, /, *, checks: Iterable[SlotRule] = (), **slots: Slot) -> None:
        self.text, self.slots, self._parts = text, slots, _parts(text, slots)
        rules: Any = [checks] if isinstance(checks, str) or callable(checks) else checks
        if not isinstance(rules, Iterable):
            raise InputError(f"checks must be a list of formulas or functions, not {checks!r}.")
        self.checks = tuple(map(compile_rule, rules))


class Scope(NamedTuple):
    """A template or one item of a group, with its own values and those that its rules see."""

    template: BaseTemplate
    path: SlotPath
    own: dict[str, Any]
    visible: SlotValues


def scopes(
    template: BaseTemplate,
    values: dict[str, Any],
    original: dict[str, Any],
    around: Scope | None = None,
) -> Iterator[Scope]:
    """Each item of each group, innermost first, and then the template itself."""
    visible = SlotValues({**(around.visible if around else {}), **values})
    visible.original = SlotValues({**(around.visible.original if around else {}), **original})
    visible.original.original = visible.original
    scope = Scope(template, around.path if around else (), values, visible)
    for name, slot in template.slots.items():
        if isinstance(slot, Repeated):
            for index, item in enumerate(values[name]):
                inner = scope._replace(path=(*scope.path, name, index))
                yield from scopes(slot.template, item, original[name][index], inner)
    yield scope


def _parts(text: Any, slots: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Pairs of wording and the slot after it. The last pair has no slot."""
    validate("A template's wording", text, str)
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
