"""Writing TOML with comments, which no library that we depend on does."""

import json
import re
import textwrap
from collections.abc import Iterable
from typing import Any

from butfor._report.wording import printable

_WIDTH = 96


def comment(text: str) -> list[str]:
    lines = textwrap.wrap(printable(text), _WIDTH, break_on_hyphens=False, break_long_words=False)
    return [f"# {line}" for line in lines]


def key(name: Any) -> str:
    return str(name) if re.fullmatch(r"[A-Za-z0-9_-]+", str(name)) else value(str(name))


def value(item: Any) -> str:
    if isinstance(item, list | tuple):
        return f"[{', '.join(map(value, item))}]"
    if isinstance(item, float):
        return str(int(item)) if item.is_integer() and abs(item) < 2**53 else repr(item)
    if isinstance(item, int):
        return json.dumps(item)
    text = json.dumps(str(item), ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in text)


def entry(name: Any, item: Any, remark: str = "") -> str:
    return remarked(f"{key(name)} = {value(item)}", remark)


def remarked(line: str, remark: str) -> str:
    return f"{line}  # {printable(remark)}" if remark else line


def document(sections: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
