"""`Template`: the fixed wording of an input, and the slots in it that may change."""

from collections.abc import Mapping
from typing import Any

from butfor._core.errors import InputError, suggest
from butfor._core.paths import StrPath
from butfor._decision.templates.files import load_template
from butfor._decision.templates.form import Form
from butfor._decision.templates.rules import SlotValues, apply_rule
from butfor._decision.templates.slots import InvalidValue, SlotPath, name_at, tokens_within
from butfor._decision.templates.structure import BaseTemplate, Derived, Repeated


class Template(BaseTemplate):
    """Fixed wording with named slots. It says which parts of an input may change, and to what.

    Args:
        text: The wording, with each slot's name in braces. Write a literal brace twice. A slot
            that appears twice holds the same text in both places.
        checks: Formulas such as `"debt <= 3 * income"`, or functions of a dict of the slots'
            values, that the input and every edit must keep true.
        **slots: For each name, a `Number`, `Choice`, `Text`, `Derived` or `Repeated`.

    Raises:
        InputError: If the names in `text` and in `slots` differ, or a formula cannot be read.

    Example:
        >>> from butfor import Choice, Number, Template
        >>> form = Template(
        ...     "Age: {age}. Job: {job}.",
        ...     age=Number(18, 99),
        ...     job=Choice(["clerk", "judge"]),
        ...     checks=["age >= 30 or job != 'judge'"],
        ... )
        >>> form.parse("Age: 41. Job: judge.")
        {'age': 41, 'job': 'judge'}
    """

    @classmethod
    def load(cls, path: StrPath) -> "Template":
        """Read a template from a file. A file holds formulas only, so it runs no code.

        Args:
            path: A TOML, YAML or JSON file with `text`, `slots` and perhaps `checks`. Each slot
                has a `type` and the arguments of its class.

        Returns:
            The template.

        Raises:
            InputError: If the file cannot be read, or holds an unknown key or a bad value.

        Example:
            >>> from pathlib import Path
            >>> from butfor import Template
            >>> lines = ['text = "Age: {age}."', 'slots.age = {type="number", low=18, high=99}']
            >>> _ = Path("form.toml").write_text("\\n".join(lines))
            >>> Template.load("form.toml")
            Template('Age: {age}.', slots=['age'])
        """
        template: Template = load_template(path, cls)
        return template

    def parse(self, text: str) -> dict[str, Any]:
        """Read the value of each slot. `render` gives exactly the same text back.

        Args:
            text: An input.

        Returns:
            The values by name. A repeated group gives a list of dicts.

        Raises:
            InputError: If the text does not fit. The message names the slot or the check.

        Example:
            >>> from butfor import Number, Template
            >>> Template("Rate: {rate}%", rate=Number(0, 20, decimals=1)).parse("Rate: 4.5%")
            {'rate': 4.5}
        """
        return Form.parse(self, text).values

    def render(self, values: Mapping[str, Any]) -> str:
        """Write the text that holds some values.

        Args:
            values: The value of each slot, as from `parse`. Derived slots that are left out are
                computed.

        Returns:
            The text, which fits the template.

        Raises:
            InputError: If a value is missing, does not suit its slot, or fails a check.

        Example:
            >>> from butfor import Number, Template
            >>> Template("Rate: {rate}%", rate=Number(0, 20, decimals=1)).render({"rate": 7})
            'Rate: 7.0%'
        """
        text = _render(self, values, (), {})
        self.parse(text)
        return text

    def tokens(self, text: str, tokenizer: Any) -> dict[str, list[int]]:
        """Find the tokens of each slot.

        Args:
            text: An input.
            tokenizer: A fast Hugging Face tokenizer.

        Returns:
            For each slot, the positions of its tokens in `tokenizer(text)["input_ids"]`.

        Raises:
            InputError: If the text does not fit, or the tokenizer is not a fast one.

        Example:
            >>> from butfor import Number, Template
            >>> from transformers import AutoTokenizer
            >>> tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M")
            >>> Template("Age: {age}.", age=Number(18, 99)).tokens("Age: 41.", tokenizer)
            {'age': [3, 4]}
        """
        if not getattr(tokenizer, "is_fast", False):
            raise InputError("Slots are mapped by offsets, which only a fast tokenizer gives.")
        offsets = tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
        found: dict[str, list[int]] = {}
        for field in Form.parse(self, text).fields:
            found.setdefault(field.name, []).extend(tokens_within(offsets, field.start, field.end))
        return found

    def __repr__(self) -> str:
        return f"Template({self.text!r}, slots={list(self.slots)})"


def _render(template: BaseTemplate, given: Any, path: SlotPath, around: Mapping[str, Any]) -> str:
    slots = template.slots
    if not isinstance(given, Mapping):
        raise InputError(f"Values must map slot names to values, not {given!r}.")
    for name in [name for name in given if name not in slots]:
        raise InputError(f"The template has no slot {name!r}. {suggest(name, slots)}")
    for name, slot in slots.items():
        if name not in given and not isinstance(slot, Derived):
            raise InputError(f"Slot '{name_at((*path, name))}' has no value. Give it one.")
    values = SlotValues({**around, **given})
    values.original, written = values, {}
    # Derived slots come first, so that the rules within a group can see them.
    for name, slot in sorted(slots.items(), key=lambda item: not isinstance(item[1], Derived)):
        if isinstance(slot, Repeated):
            numbered = enumerate(values[name])
            items = [_render(slot.template, item, (*path, name, i), values) for i, item in numbered]
            written[name] = slot.separator.join(items) if items else slot.empty
            continue
        try:
            if isinstance(slot, Derived):
                values[name] = given[name] if name in given else apply_rule(slot.rule, values)
                slot = slot.slot
            written[name] = slot._write(values[name])
            slot._read(written[name])
        except InvalidValue as error:
            raise InputError(error.at((*path, name), values.get(name))) from None
    return "".join(wording + written.get(name, "") for wording, name in template._parts)
