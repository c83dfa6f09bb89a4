"""A hash of a function's code, which can show that it has changed but never that it has not.

What a function does also depends on globals, attributes, files and servers. So an equal hash only
says where to look for its cached samples, and the results of a stopped run are rechecked anyway.
Released caches and runs hold these hashes, so how they are made must stay.
"""

import dis
import functools
import inspect
from types import CodeType
from typing import Any

from butfor._core.plain import name_of
from butfor._core.seeds import fingerprint

_ASSIGNMENTS = ("STORE_DEREF", "STORE_GLOBAL", "STORE_ATTR")
_CONSTANT = (str, int, float, bool, tuple, frozenset, type(None))


def object_fingerprint(thing: Any) -> str:
    """A hash of a callable's name, code, captured constants, and the texts that it holds.

    State that changes while it runs (counters, caches, clients) is left out, or no run could
    resume.
    """
    return fingerprint(_describe(thing, depth=3))


def _describe(thing: Any, depth: int) -> Any:
    if isinstance(thing, _CONSTANT):
        return thing
    if depth == 0 or not callable(thing):
        return name_of(thing)
    if isinstance(thing, functools.partial):
        parts = [thing.func, *thing.args, *sorted(thing.keywords.items())]
        return [_describe(part, depth - 1) for part in parts]
    function = thing if inspect.isroutine(thing) else type(thing).__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return name_of(thing)
    assigned = {op.argval for op in dis.get_instructions(code) if op.opname in _ASSIGNMENTS}
    seen = inspect.getclosurevars(function)
    owner = getattr(thing, "__self__", thing)
    # Text is what names a model or holds a prompt. Numbers out there are as often counters.
    outer = {**seen.globals, **getattr(owner, "__dict__", {})}
    texts = {name: value for name, value in sorted(outer.items()) if isinstance(value, str)}
    values = [
        value for name, value in (texts | dict(seen.nonlocals)).items() if name not in assigned
    ]
    values += function.__defaults__ or ()
    return [name_of(thing), _code(code), [_describe(value, depth - 1) for value in values]]


def _code(code: CodeType) -> list[Any]:
    constants = [_code(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]
