"""Settings files, such as rules and templates: JSON, TOML or YAML."""

import re
import tomllib
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from butfor._core.errors import InputError
from butfor._core.paths import StrPath
from butfor._files.decoding import read_text
from butfor._files.json_text import MOST_NESTING, check_nesting, parse_json, too_deep, unique_keys
from butfor._files.limits import ALIASED

# tomllib's time and memory grow with the square of a dotted key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?m)(?:^[ \t]*+\[*+|[{{,])(?:{_KEY_PART}\.){{{MOST_NESTING}}}")

# What comes along with text that was copied from a page or a word processor.
_PASTED_NAMES = {
    "\u00a0": "a no-break space: type a plain one",
    "“": "curly quotes: type straight ones",
    "```": "a Markdown fence: remove it",
}
_PASTED = re.compile("|".join(_PASTED_NAMES))


def read_mapping(path: StrPath) -> dict[str, Any]:
    text, where = read_text(path), f"'{path}'"
    parsers = {".json": parse_json, ".toml": _parse_toml, ".yaml": _parse_yaml, ".yml": _parse_yaml}
    parse = parsers.get(Path(path).suffix.lower())
    if parse is None:
        raise InputError(f"Cannot tell the format of {where}. Name it .toml, .yaml or .json.")
    if not text.strip():
        raise InputError(f"{where} is empty.")
    try:
        value = parse(text, where)
    except RecursionError:
        raise too_deep(where) from None
    except InputError as error:
        if "is not valid" not in str(error) or not (pasted := _PASTED.search(text)):
            raise
        line = text.count("\n", 0, pasted.start()) + 1
        raise InputError(f"{error} Line {line} holds {_PASTED_NAMES[pasted[0]]}.") from error
    check_nesting(value, where)
    if not isinstance(value, dict):
        raise InputError(f"{where} must hold names with their values.")
    return value


def _parse_toml(text: str, where: str) -> Any:
    if _DEEP_KEY.search(text):
        raise too_deep(where)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{where} is not valid TOML: {error}.") from error


class _Loader(yaml.SafeLoader):
    """YAML that keeps `no`, `on`, `01234` and `12:30` as the text that their author meant."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 - PyYAML's own registry

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        super().construct_mapping(node, deep)  # Refuses keys that are not scalars.
        pairs = [(self.construct_object(k), self.construct_object(v, deep)) for k, v in node.value]
        return unique_keys(pairs, f"Line {node.start_mark.line + 1} and on")


for _tag, _pattern in {
    "null": r"~|null|",
    "bool": r"[Tt]rue|TRUE|[Ff]alse|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((0|[1-9][0-9_]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.inf",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _expanded_size(node: yaml.Node | None, sizes: dict[int, int]) -> int:
    """The characters that a node would have with its aliases written out."""
    if not isinstance(node, yaml.CollectionNode):
        return 0 if node is None else 1 + len(node.value)
    if id(node) not in sizes:
        parts = (
            chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        )
        sizes[id(node)] = 1 + sum(_expanded_size(part, sizes) for part in parts)
    return sizes[id(node)]


def _parse_yaml(text: str, where: str) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if _expanded_size(root, {}) <= ALIASED.of(len(text)):
            return root and loader.construct_document(root)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{error.problem} (line {mark.line + 1})" if mark else str(error)  # type: ignore[union-attr]
        raise InputError(
            f"{where} is not valid YAML: {cause.splitlines()[0].rstrip('.')}."
        ) from error
    raise ALIASED.refusal(where[1:-1], "Use fewer aliases (*name).")
