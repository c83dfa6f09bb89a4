"""Columns' names, matched whatever their case and the way that their words are joined."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from butfor._core.errors import InputError, suggest
from butfor._core.paths import StrPath


def find_column(name: str, columns: Iterable[Any]) -> Any:
    """The column that a user's spelling stands for."""
    columns = list(columns)
    alike = [name] if name in columns else [c for c in columns if folded(c) == folded(name)]
    if len(alike) != 1:
        raise InputError(f"Column {name!r} is not in the data. {suggest(name, columns)}")
    return alike[0]


def folded(name: object) -> str:
    """A heading, less its case and the way that its words are joined."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", str(name))).strip().casefold()


def matched(names: list[Any], reference: Iterable[Any], path: StrPath) -> list[Any]:
    """A file's headings, each in the reference's spelling where that has one."""
    known = dict.fromkeys(reference)
    spelling = {folded(name): name for name in known}
    found = [name if name in known else spelling.get(folded(name), name) for name in names]
    for name, count in Counter(found).items():
        if count > 1:
            places = " and ".join(str(n) for n, other in enumerate(found, 1) if other == name)
            raise InputError(
                f"'{path}' has {count} columns with the heading {name!r}: columns {places}. "
                "Rename or remove all but one."
            )
    return found
