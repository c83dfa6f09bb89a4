"""The goal as linear conditions on a model's sums, with room for the model's own arithmetic."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from butfor._tabular.arrays import Bools, Floats
from butfor._tabular.goal import Goal, RangeGoal
from butfor._tabular.models.links import Link

SINGLE, DOUBLE = 2.0**-24, 2.0**-44
"""The relative error of one operation. The second is generous: outputs are kept to 12 digits."""

_LINK_OPERATIONS = 8
"""At most this many roundings lie between a sum and the output that a model reports."""


@dataclass(frozen=True)
class Conditions:
    """The model accepts a point only if `weights @ sums >= floors`, and does if they reach `sure`.

    Between the two, only the model itself can say. A proof rests on `floors` alone.
    """

    weights: Floats
    floors: Floats
    sure: Floats
    loses_ties: Bools
    """Marks a rival class that comes earlier, and so wins a tie."""
    is_joint: bool = False
    """Whether, with the same floors, `sum(exp(floors - weights @ sums))` must be at most 1."""

    def met(self, scores: Floats, floors: Floats) -> bool:
        if not (scores >= floors).all():
            return False
        return not self.is_joint or bool(np.exp(floors - scores).sum() <= 1)

    def separate(self, scores: Floats) -> Floats:
        """Floors that are enough one by one, for points near one that has these scores."""
        if not self.is_joint:
            return self.sure
        return np.asarray(scores + np.logaddexp.reduce(self.sure - scores))

    def keeping(self, scores: Floats, share: float) -> Floats:
        """The same floors, raised by a share of the lead that these scores have over them."""
        floors = self.separate(scores)
        lead = float((scores - floors).min())
        return floors + share * lead if 0 < lead < np.inf else floors


def conditions_for(
    goal: Goal, wanted: int, link: Link, offset: Floats, *, error: float, precision: float
) -> Conditions:
    """`offset` is added to the sums, each of which may be off by `error`."""
    outputs, blur = len(offset), _LINK_OPERATIONS * precision * np.array([[-1.0], [1.0]])
    loses_ties, is_joint = None, False
    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(goal, RangeGoal):
            weights, signs = np.array([[1.0], [-1.0]]), np.array([1.0, -1.0])
            ends = np.array([goal.low, goal.high])
            ends = ends + signs * blur * np.nan_to_num(np.abs(ends), posinf=0)
            bars = signs * (np.log(np.maximum(ends, 0)) if link == "exp" else ends)
        elif goal.threshold is not None:
            chance = np.clip(goal.threshold + blur, 0, 1)
            weights, is_joint = _leads(wanted, outputs), link == "softmax"
            if link == "shares":
                weights, bars = np.eye(outputs)[[wanted]], chance
            else:
                bars = chance - (wanted == 0) if link == "share" else logit(chance)
        else:
            weights = _leads(wanted, outputs)
            bars = blur + (weights / 2 if link == "share" else 0)
            loses_ties = np.arange(len(weights)) < wanted
    floors, sure = bars - weights @ offset + [[-error], [error]] * np.abs(weights).sum(axis=1)
    binds = sure > -np.inf
    binds[0] |= not binds.any()
    loses_ties = np.zeros(len(weights), bool) if loses_ties is None else loses_ties
    return Conditions(weights[binds], floors[binds], sure[binds], loses_ties[binds], is_joint)


def _leads(wanted: int, outputs: int) -> Floats:
    """The weights that give the wanted class's lead over each rival."""
    if outputs == 1:
        return np.array([[1.0 if wanted else -1.0]])
    return np.asarray(np.eye(outputs)[wanted] - np.delete(np.eye(outputs), wanted, axis=0))
