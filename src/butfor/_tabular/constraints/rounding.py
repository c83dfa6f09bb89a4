"""Rounding suggested numbers to values that people would state."""

import numpy as np

from butfor._tabular.arrays import Floats

_DIGITS = 13
"""Results of arithmetic are cut to this many digits, so that 0.1 + 0.2 reads 0.3."""


def round_unit(most: Floats) -> Floats:
    """The largest of ..., 0.1, 0.5, 1, 5, 10, ... that is at most `most`."""
    power = np.exp(np.floor(np.log10(most) + 1e-9) * np.log(10))
    return np.asarray(np.where(most >= 5 * power, 5 * power, power))


def clean(values: Floats, largest: Floats) -> Floats:
    """The values without the noise of arithmetic on numbers up to `largest`."""
    decimals = (_DIGITS - np.ceil(np.log10(largest + 1e-200))).clip(0, 200)
    scale = 10.0**decimals
    return np.asarray(np.rint(values * scale) / scale + 0.0)  # Adding 0 turns -0 into 0.


def nearest_allowed(
    allowed: Floats,
    values: Floats,
    own: Floats,
    low: Floats,
    high: Floats,
    step: Floats,
    outward: bool,
) -> Floats:
    """The nearest of the allowed numbers that is in range and on a step; NaN for none."""
    if not len(allowed):
        return np.full(np.shape(values), np.nan)
    above = allowed[np.minimum(np.searchsorted(allowed, values), len(allowed) - 1)]
    below = allowed[np.maximum(np.searchsorted(allowed, values, side="right") - 1, 0)]
    downward = values < own if outward else values - below < above - values
    chosen = np.where((downward & (below >= low)) | (above > high), below, above)
    steps = np.nan_to_num(chosen - own) / np.where(step > 0, step, np.inf)
    usable = (chosen >= low) & (chosen <= high) & (np.abs(steps - np.rint(steps)) < 1e-9)
    return np.where(usable & ~np.isnan(values), chosen, np.nan)
