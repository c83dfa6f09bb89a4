"""The front end as one script and one style sheet, which need no build step and no other file."""

import re
from collections.abc import Iterator
from functools import cache
from os.path import normpath
from pathlib import Path

_FRONT = Path(__file__).with_name("front")

_IMPORT = re.compile(r'^import (\{[\w\s,]+\}) from "(\.[\w./]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


@cache
def script(entry: str = "main.js") -> str:
    """The entry's modules, each in a scope of its own and after those that it imports.

    It reads only `import { a, b } from "./file.js"`, and `export` before a declaration.
    """
    return "".join(_modules(_FRONT / entry, set()))


def _modules(path: Path, seen: set[Path]) -> Iterator[str]:
    if path in seen:
        return
    seen.add(path)
    text = path.read_text(encoding="utf-8")
    for _, name in _IMPORT.findall(text):
        yield from _modules(_beside(path, name), seen)
    names = ", ".join(name for _, name in _EXPORT.findall(text))
    text = _IMPORT.sub(lambda m: f"const {m[1]} = {_variable(_beside(path, m[2]))};", text)
    text = _EXPORT.sub(r"\1", text)
    yield f"const {_variable(path)} = (() => {{\n{text}return {{ {names} }};\n}})();\n"


def _beside(path: Path, name: str) -> Path:
    return Path(normpath(path.parent / name))


def _variable(path: Path) -> str:
    return "$" + "$".join(path.relative_to(_FRONT).with_suffix("").parts)


@cache
def style() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(_FRONT.glob("styles/*.css")))
