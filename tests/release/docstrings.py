"""The sections of a public docstring, and their form on the reference page."""

import dataclasses
import inspect
import re
import textwrap

_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n", re.MULTILINE)
_TITLES = {"Args": "Parameters", "Attributes": "Fields"}


def sections(text):
    """Each section's text by its heading, and what stands before them under ""."""
    pieces = ["", *_SECTION.split(inspect.cleandoc(text or ""))]
    return dict(zip(pieces[::2], (piece.rstrip() for piece in pieces[1::2]), strict=True))


def with_headings(text):
    """All but the example. Indented `name: meaning` lines are left to become list items."""
    found = sections(text)
    parts = [found.pop("")]
    for name, body in found.items():
        if name == "Returns":
            parts.append(f"*Returns:* {' '.join(body.split())}")
        elif name != "Example":
            parts.append(f"*{_TITLES.get(name, name)}:*\n\n{body}")
    return "\n\n".join(parts)


def example(thing):
    text = sections(thing.__doc__).get("Example")
    return f"```pycon\n{textwrap.dedent(text)}\n```" if text else ""


def with_real_default(thing, parameter):
    """A dataclass's signature hides what a default factory makes."""
    for field in dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ():
        if field.name == parameter.name and field.default_factory is not dataclasses.MISSING:
            return parameter.replace(default=field.default_factory())
    return parameter
