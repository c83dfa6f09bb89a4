"""The public names and flags. `make surface` records new ones and rewrites the reference pages."""

import inspect
import re
from functools import cache
from pathlib import Path

import typer

import butfor
from butfor import driving
from butfor._cli.app import app
from tests.release import docstrings

RELEASED = Path(__file__).with_name("surface.txt")
DOCS = Path(__file__).parents[2] / "docs"
_GENERATED = "<!-- Written by `make surface`: edit the docstrings and help texts. -->"


def public_objects():
    for module in (butfor, driving):
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def members(thing):
    """The public methods and properties that butfor itself gives a class."""
    owners = [c for c in getattr(thing, "__mro__", ()) if c.__module__.startswith("butfor")]
    found = {name: value for owner in reversed(owners) for name, value in vars(owner).items()}
    for name, value in found.items():
        if not name.startswith("_") and (inspect.isroutine(value) or isinstance(value, property)):
            yield name, getattr(thing, name)


def parameters(thing):
    try:
        return [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    except (TypeError, ValueError):  # A property, or an exception class.
        return []


@cache
def commands():
    def walk(path, command):
        yield path, command
        for name, child in getattr(command, "commands", {}).items():
            yield from walk(f"{path} {name}", child)

    return dict(walk("butfor", typer.main.get_command(app)))


def flags(command):
    return [flag for option in command.params for flag in option.opts + option.secondary_opts]


def _default(value):
    return re.sub(r"<function (\S+) at 0x\w+>", r"\1", repr(value))


def _signature_lines(name, thing):
    yield name
    for position, parameter in enumerate(parameters(thing)):
        by_position = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        default = "" if parameter.default is parameter.empty else f"={_default(parameter.default)}"
        yield f"{name}({parameter.name}{default})" + (f" at {position}" if by_position else "")


def surface():
    """One line for each thing that a program or a script can depend on."""
    lines = set()
    for name, thing in public_objects():
        lines.update(_signature_lines(name, thing))
        for member, value in members(thing):
            lines.update(_signature_lines(f"{name}.{member}", value))
    for path, command in commands().items():
        lines.add(path)
        for option in command.params:
            default = "required" if option.required else f"default {option.default}"
            lines.update(
                f"{path} {flag}: {default}" for flag in option.opts + option.secondary_opts
            )
    return lines


def _call(name, thing):
    if isinstance(thing, property) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return name
    bare = [p.replace(annotation=p.empty) for p in parameters(thing)]
    bare = [docstrings.with_real_default(thing, p) for p in bare]
    return name + re.sub(r"<function (\S+) at 0x\w+>", r"\1", str(inspect.Signature(bare)))


def _docstring(thing):
    text = inspect.cleandoc(thing.__doc__ or "").split("\n\n>>>")[0]
    if re.match(r"\w+\(.*\)$", text):  # What `dataclass` writes where there is no docstring.
        return ""
    text = docstrings.with_headings(text)
    text = re.sub(r"\n {8}", " ", text).replace("Args:\n", "")
    return re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)


def reference_page():
    parts = [
        "# Python reference",
        _GENERATED,
        "Only these names are public. [Results](results.md) describes the fields of a result.",
    ]
    for name, thing in public_objects():
        parts += [f"## {name}", f"`{_call(name.split('.')[-1], thing)}`", _docstring(thing)]
        parts.append(docstrings.example(thing))
        for member, value in members(thing):
            parts += [f"**`.{_call(member, value)}`**", _docstring(value)]
            parts.append(docstrings.example(value))
    return "\n\n".join(filter(None, parts)) + "\n"


def _option_row(option):
    is_argument = option.param_type_name == "argument"
    shown = option.name.upper() if is_argument else ", ".join(option.opts + option.secondary_opts)
    unset = option.default is None or option.default is False or option.default == ""
    default = "required" if option.required else "" if unset else f"`{option.default}`"
    return f"| `{shown}` | {default} | {(option.help or '').replace('|', '&#124;')} |"


def command_line_page():
    parts = [
        "# Command line",
        _GENERATED,
        "Results go to standard output, and progress and notices to standard error. The exit "
        "status is 0\nwhen the run completes, even with nothing found; 1 when some inputs failed; "
        "2 for bad usage\nor input, or a fault that stops the run; and 3 when the check of a "
        "`--fail-if` flag fails.",
    ]
    for path, command in commands().items():
        rows = ["| Argument | Default | Meaning |", "|---|---|---|"]
        rows += map(_option_row, command.params)
        parts += [f"## {path}", command.help, "\n".join(rows) if command.params else ""]
    return "\n\n".join(filter(None, parts)) + "\n"


PAGES = {"reference.md": reference_page, "command-line.md": command_line_page}

if __name__ == "__main__":
    # Lines are only ever added: one that was released has to stay true.
    lines = surface() | set(RELEASED.read_text(encoding="utf-8").splitlines())
    RELEASED.write_text("\n".join(sorted(lines)) + "\n", encoding="utf-8")
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), encoding="utf-8")
