"""How a model's sums become its outputs."""

from typing import Literal

import numpy as np
from scipy import special

from butfor._tabular.arrays import Floats

Link = Literal["share", "shares", "logistic", "softmax", "identity", "exp", "sign"]
""""share" is the second of two probabilities. "sign" gives a label and no probability: the second
class where the one sum is above 0, or the class with the greatest of several sums."""


def linked(link: Link, sums: Floats) -> Floats:
    if link in ("share", "logistic"):
        second = sums if link == "share" else special.expit(sums)
        # Rounding restores the ties that the order of addition has blurred.
        return np.concatenate([1 - second, second], axis=1).round(12)
    if link in ("shares", "softmax"):
        return np.round(sums if link == "shares" else special.softmax(sums, axis=1), 12)
    if link == "sign":
        scores = sums if sums.shape[1] > 1 else np.hstack([np.zeros_like(sums), sums])
        return np.asarray(np.eye(scores.shape[1])[scores.argmax(axis=1)], float)
    return np.exp(sums) if link == "exp" else sums
