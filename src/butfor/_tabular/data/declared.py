"""What the user has said about the columns, which no guess overrules."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Declared:
    categorical: Collection[Any] = ()
    moving: Collection[Any] = ()
    """The columns with a rule on how they change, which are so neither identifiers nor codes."""
    fixed: Collection[Any] = ()
    ordered: Collection[Any] = ()
    groups: Mapping[Any, Sequence[Any]] = field(default_factory=dict)
    """The columns of each one-hot group. Without any, the name is of a group not to be guessed."""
    special: Mapping[Any, Sequence[Any]] = field(default_factory=dict)
    values: Mapping[Any, Sequence[Any]] = field(default_factory=dict)
    """The values that rules list for a column. Each is real, and differs from the others."""
    linked: Collection[Any] = ()
    """The columns that formulas give or read, which matter even where the model reads none."""
    identifier: Any = None
    """The column that names each row, and so is never changed."""
    literal: bool = False
    """Whether numbers are taken as they stand: none as a dummy, a category or a special code."""
