"""What refits would make of a point: a normal distribution of its lead over the boundary."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.problem import Problem, Scans


@dataclass(frozen=True)
class Outlook:
    """Both are in units of the scatter at a usual point."""

    lead: Floats
    scatter: Floats

    @property
    def survival(self) -> Floats:
        return np.asarray(special.ndtr(self.lead / self.scatter))

    def gap(self, survival: float) -> Floats:
        """The lead that is still lacking for this chance."""
        lacking = np.maximum(special.ndtri(survival) * self.scatter - self.lead, 0)
        # Rounded, because the last digits of a sum depend on the size of the batch.
        return np.asarray(lacking.round(7))


class Retraining(Protocol):
    """`outlook` and `sweep` give the problem's margins too: one walk of trees may serve both."""

    @property
    def is_calibrated(self) -> bool:
        """Whether its chances were checked against real refits, and so can be reported."""

    def survival(self, points: Floats, margin: Floats) -> Floats:
        """For completed points, and the margins that the model gave them."""

    def outlook(self, problem: Problem, points: Floats, owner: Ints) -> tuple[Floats, Outlook]: ...

    def sweep(
        self, problem: Problem, points: Floats, owner: Ints, scans: Scans
    ) -> tuple[Floats, Outlook]: ...
