"""Any library's trees in one form, over the columns that they see."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Tree:
    """Arrays over the nodes. A value goes left if it is at most the threshold."""

    column: Ints
    """Negative at a leaf."""
    threshold: Floats
    missing_left: Bools
    left: Ints
    right: Ints
    value: Floats
    """What a leaf adds to each output."""
    left_codes: dict[int, Any] = field(default_factory=dict)
    """For a node that splits a category natively, the codes that go left."""


@dataclass(frozen=True)
class Ensemble:
    trees: list[Tree]
    averaged: bool = False
    """Whether the sum of the leaves is the output itself, with no offset or link."""
    sparse_zero_is_missing: bool = False
    missing: tuple[float, float] | None = None
    """The least and the greatest number that go the way of a missing value, if any do."""
    shares_nodes: bool = False
    """Whether a node may have several parents."""


def single_precision_cut(threshold: Floats) -> Floats:
    """The largest double that is at most `threshold` once it is rounded to single precision."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = threshold.astype(np.float32)
        below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
        middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        cut = np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)
    return np.where(np.isfinite(threshold), cut, threshold)


def single_precision_range(value: float) -> tuple[float, float]:
    """The least and the greatest double that equal `value` in single precision."""
    single = np.float32(value)
    ends = single_precision_cut(
        np.array([np.nextafter(single, np.float32(-np.inf)), single], float)
    )
    return float(np.nextafter(ends[0], np.inf)), float(ends[1])


def for_output(value: Any, output: int, outputs: int) -> Floats:
    """Leaf values that add to one of several outputs."""
    return np.asarray(np.outer(value, np.arange(outputs) == output), dtype=float)
