"""The chance that an answer outlasts a retraining, estimated without refitting the model."""

import numpy as np

from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.reference.sample import Reference
from butfor._tabular.survival.outlook import Outlook, Retraining
from butfor._tabular.survival.smooth import SmoothRetraining
from butfor._tabular.survival.trees import TreeRetraining, from_decisions

__all__ = ["Outlook", "Retraining", "retraining_for", "survival_note", "survival_of"]

_CLEARLY_LESS = 0.05
"""About the error of the estimate itself."""


def retraining_for(reference: Reference, wanted: int) -> Retraining | None:
    """How refits of the model would scatter. None where the data is too little to tell."""

    def estimate() -> Retraining | None:
        if reference.forest is not None:
            return TreeRetraining.of(reference.forest, reference, wanted)
        outputs = reference.model.probe_outputs
        if reference.model.classes and ((outputs == 0) | (outputs == 1)).all():
            return from_decisions(reference, wanted)
        return SmoothRetraining(reference, wanted)

    return reference.cached(("retraining", wanted), estimate)


def survival_of(reference: Reference, points: Floats, wanted: Ints, margin: Floats) -> Floats:
    """Each completed point's chance, to two places; NaN where it cannot be estimated."""
    chances = np.full(len(points), np.nan)
    for target in np.unique(wanted).tolist():
        retraining, here = retraining_for(reference, target), wanted == target
        if retraining is not None and retraining.is_calibrated:
            chances[here] = retraining.survival(points[here], margin[here])
    return chances.round(2).clip(0.01, 0.99)


def survival_note(asked: float, is_explicit: bool, chances: list[float | None]) -> list[str]:
    """What to say where a row's answers do not have the chance that was asked for."""
    known = [chance for chance in chances if chance is not None]
    if chances and not known and is_explicit:
        return [
            "The model gives only its decisions, so the chance that an answer outlasts a "
            "retraining is unknown. To have it estimated, return probabilities."
        ]
    if known and max(known) < min(asked, 0.99) - _CLEARLY_LESS:
        return [
            f"No answer was found with a {100 * asked:g}% chance of outlasting a retraining, "
            f"within the rules and at a fair effort. The safest has about {max(known):.0%}."
        ]
    return []
