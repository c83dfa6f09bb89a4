"""Finding the columns of 0 and 1 that together encode one category."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from butfor._core.protected import words
from butfor._tabular.data.spelling import NO, YES, folded

SEPARATORS = "_=:. -"
_SEPARATOR = re.compile(f"[{re.escape(SEPARATORS)}]+")

_OVERLAPS = 4
"""Columns are dummies if they never overlap, where unrelated ones would on this many rows. That
happens by chance about one time in fifty."""

_OVERLAPS_UNNAMED = 20
"""The same for columns whose names share nothing, of which far more sets are tried."""

_FLAGS = frozenset(
    "is has had was have can owns uses ever any no not flag flg ind missing "  # noqa: SIM905
    "missingindicator f x v var col feat feature".split()
)
"""Prefixes of flags that have nothing else in common, such as has_pool and has_lift."""

_GLANCE = 50
"""Most columns show within this many rows that they hold more than 0 and 1."""


def likely_groups(data: pd.DataFrame, skipped: Collection[Any]) -> dict[Any, list[Any]]:
    """The groups of dummies by name, with or without a dropped level."""
    rows = {n: _set_rows(c) for n, c in data.items() if n not in skipped and is_binary(c)}
    groups: dict[Any, list[Any]] = {}
    for find in (partial(_by_prefix, columns=data.columns), _by_content):
        while members := next(find(rows, len(data)), None):
            name = group_name(members)
            taken = name in data.columns or name in groups
            groups["/".join(map(str, members)) if taken else name] = members
            for member in members:
                del rows[member]
    return groups


def loose_groups(data: pd.DataFrame, flags: Collection[Any]) -> list[list[Any]]:
    """The groups among `flags`, which hold missing values, or words for yes and no."""
    rows = {}
    for name in flags:
        spellings = {value: folded(value) for value in data[name].dropna().unique().tolist()}
        if set(spellings.values()) <= YES | NO:
            rows[name] = _set_rows(data[name].isin([v for v in spellings if spellings[v] in YES]))
    groups = []
    while members := next(_by_prefix(rows, len(data), data.columns), None):
        groups.append(members)
        for member in members:
            del rows[member]
    return groups


def group_name(columns: Collection[Any]) -> str:
    """What the columns' names start with, up to a separator: "job" for job_clerk and job_cook."""
    names = [str(column) for column in columns]
    shared = os.path.commonprefix(names)  # noqa: RUF071
    end = max(shared.rfind(mark) for mark in SEPARATORS)
    return shared[:end] if end > 0 else "/".join(names)


def is_binary(column: pd.Series) -> bool:
    if not (types.is_numeric_dtype(column) or column.dtype in (object, "category")):
        return False
    values = (0, 1, False, True)
    return all(part.isin(values).all() for part in (column.iloc[:_GLANCE], column))


def _set_rows(column: pd.Series) -> int:
    """The rows on which a column is 1, as the bits of an integer."""
    return int.from_bytes(np.packbits(column.to_numpy(dtype=bool)).tobytes())


def _by_prefix(rows: dict[Any, int], size: int, columns: Collection[Any]) -> Iterator[list[Any]]:
    sharing = defaultdict(list)
    for name in rows:
        for mark in _SEPARATOR.finditer(str(name), 1):
            sharing[str(name)[: mark.start()]].append(name)
    # The shortest prefix first, since a level can hold a separator: job_self_employed.
    families = {p: sharing[p] for p in sorted(sharing, key=len) if len(sharing[p]) > 1}
    for prefix, family in families.items():
        if _disjoint(family, rows) == family and (
            _is_group(family, rows, size) or _is_named_as_one(prefix, family, rows, columns)
        ):
            yield family
    # A flag can share the dummies' prefix: job_changed.
    for family in families.values():
        yield from _among(family, rows, size)


def _by_content(rows: dict[Any, int], size: int) -> Iterator[list[Any]]:
    return _among([name for name in rows if rows[name]], rows, size)


def _among(names: list[Any], rows: dict[Any, int], size: int) -> Iterator[list[Any]]:
    for start in range(len(names) - 1):
        members = _disjoint(names[start:], rows)
        counts = [rows[name].bit_count() for name in members]
        if sum(counts) == size:
            if _overlaps(counts, size) >= _OVERLAPS:
                yield members
            continue
        # Any rare flag misses the others by chance, so each must earn its place.
        total = sum(counts)
        pairs = zip(members, counts, strict=True)
        members = [name for name, n in pairs if n * (total - n) / size >= _OVERLAPS_UNNAMED]
        if len(members) > 1:
            yield members


def _disjoint(names: list[Any], rows: dict[Any, int]) -> list[Any]:
    """The first column, and each later one that is never set together with those kept."""
    kept, covered = [], 0
    for name in names:
        if not covered & rows[name]:
            kept.append(name)
            covered |= rows[name]
    return kept


def _is_group(members: list[Any], rows: dict[Any, int], size: int) -> bool:
    counts = [rows[name].bit_count() for name in members]
    return (sum(counts) == size and max(counts) < size) or _overlaps(counts, size) >= _OVERLAPS


def _is_named_as_one(
    prefix: str, members: list[Any], rows: dict[Any, int], columns: Collection[Any]
) -> bool:
    """Rare levels prove little by never meeting, so their names decide."""
    starts = tuple(prefix + mark for mark in SEPARATORS)
    return (
        not _FLAGS.intersection(words(prefix))
        and sum(bool(rows[name]) for name in members) > 1
        and sum(str(name).startswith(starts) for name in columns) == len(members)
    )


def _overlaps(counts: list[int], size: int) -> float:
    """On how many rows two of the columns would be set, if they were unrelated."""
    return (sum(counts) ** 2 - sum(count**2 for count in counts)) / 2 / size
