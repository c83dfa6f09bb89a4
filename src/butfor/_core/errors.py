"""The errors that butfor raises, and the checks that word them alike everywhere."""

import difflib
from collections.abc import Iterable
from importlib import import_module
from typing import Any


class ButforError(Exception):
    """The base of every error that butfor raises on purpose. Its message is written for users.

    Example:
        >>> try:
        ...     butfor.load("absent.jsonl")
        ... except butfor.ButforError as error:
        ...     print(error)
        Cannot read 'absent.jsonl': No such file or directory.
    """


class InputError(ButforError, ValueError):
    """An input, option or file cannot be used. In a batch, it fails only its own input.

    Example:
        >>> try:
        ...     butfor.Constraints(ranges={"age": (65, 18)})
        ... except butfor.InputError as error:
        ...     print(error)
        The range of 'age' runs from 65 down to 18. Swap its ends.
    """


class ModelError(ButforError):
    """The model could not be loaded, raised, or returned something unusable.

    Example:
        >>> try:
        ...     butfor.TabularExplainer(lambda rows: 1 / 0, [{"age": 30}])
        ... except butfor.ModelError as error:
        ...     print(error)
        The model failed on the rows with ZeroDivisionError: division by zero
    """


class UnavailableError(ModelError):
    """No input can succeed (a dead server, a wrong key, no weights), so a batch stops at once."""


def suggest(name: object, known: Iterable[object]) -> str:
    """The way out after a misspelt name: the closest known one, or else the list."""
    names = list(known)
    folded = {str(option).casefold(): option for option in names}
    close = difflib.get_close_matches(str(name).strip().casefold(), folded, n=1)
    if close:
        return f"Did you mean {folded[close[0]]!r}?"
    shown = ", ".join(repr(option) for option in names[:12])
    return f"Choose from {shown}{', ...' if len(names) > 12 else '.'}"


def check_choice(what: str, value: object, known: Iterable[object]) -> None:
    """Refuse a value that is not among the known ones."""
    options = list(known)
    if value not in options:
        raise InputError(f"Unknown {what} {value!r}. {suggest(value, options)}")


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__


def install_command(extra: str) -> str:
    """The command that installs an extra from a clone."""
    return f'pip install ".[{extra}]"'


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UnavailableError(
            f"This needs {module}, from butfor's {extra} extra. "
            f"In butfor's folder, run: {install_command(extra)}"
        ) from error
