"""Candidates for all the rows of a batch, held in flat arrays."""

from dataclasses import dataclass

import numpy as np

from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.problem import Scans


@dataclass
class Candidates:
    owner: Ints
    points: Floats
    anchor: Ints
    """For an anchored preference, the point that it should resemble, in `Objective.anchors`."""
    margin: Floats
    shortfall: Floats
    cost: Floats
    loss: Floats
    """Infinite where invalid."""

    def __len__(self) -> int:
        return len(self.owner)

    def __getitem__(self, which: Ints | Bools | slice) -> "Candidates":
        return Candidates(*[array[which] for array in vars(self).values()])

    def __add__(self, other: "Candidates") -> "Candidates":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Candidates(*map(np.concatenate, pairs))

    def update(self, which: Ints, others: "Candidates") -> None:
        for mine, theirs in zip(vars(self).values(), vars(others).values(), strict=True):
            mine[which] = theirs


@dataclass(frozen=True)
class Sweep:
    """Candidates with one feature varied: the arrays have a line a scan, and a column a value."""

    parents: Candidates
    scans: Scans
    margin: Floats
    shortfall: Floats
    cost: Floats
    loss: Floats

    def children(self, scan: Ints, slot: Ints) -> Candidates:
        parent = self.scans.point[scan]
        points = self.parents.points[parent]
        points[np.arange(len(scan)), self.scans.feature[scan]] = self.scans.values[scan, slot]
        measures = (self.margin, self.shortfall, self.cost, self.loss)
        owner, anchor = self.parents.owner[parent], self.parents.anchor[parent]
        return Candidates(owner, points, anchor, *(measure[scan, slot] for measure in measures))
