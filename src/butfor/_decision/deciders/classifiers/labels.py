"""Which of a classifier's outputs stands for each label of the task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from butfor._core.errors import InputError, suggest
from butfor._decision.deciders.base import Decision

UNNAMED = re.compile(r"LABEL_\d+|\d+|True|False")
_ROUNDING = 1e-6
"""How far a probability that was summed in single precision may pass 1."""


@dataclass(frozen=True)
class Outputs:
    """How a classifier's logits become the probabilities of the labels."""

    labels: list[Any]
    columns: list[int]
    """Each label's output. A class that is not listed still competes."""
    single: int | None = None
    """An output that is judged alone, through a sigmoid: the labels are its "no" and "yes"."""
    entailment: int | None = None
    """For zero-shot labels, the output that says how well a label's hypothesis follows."""


def match_labels(given: Sequence[Any] | None, own: Sequence[Any]) -> Outputs:
    """The model's own labels; some of them, in any case; or names for classes that have none."""
    if given is None:
        return Outputs(list(own), list(range(len(own))))
    columns = [_position(label, own) for label in given]
    if None not in columns:
        return Outputs(list(given), [column for column in columns if column is not None])
    is_unnamed = all(UNNAMED.fullmatch(str(label)) for label in own)
    if is_unnamed and columns == [None] * len(own):
        return Outputs(list(given), list(range(len(own))))
    unknown = given[columns.index(None)]
    raise InputError(
        f"The classifier has no label {unknown!r}. {suggest(unknown, map(str, own))} "
        "Omit labels to use its own."
    )


def outputs_of(config: Any, given: Sequence[Any] | None, *, zero_shot: bool) -> Outputs:
    """For a Hugging Face sequence classifier. One for NLI takes any labels."""
    own = [config.id2label[index] for index in range(config.num_labels)]
    entailment = next((i for i, n in enumerate(own) if n.lower().startswith("entail")), None)
    foreign = given is not None and all(_position(label, own) is None for label in given)
    if zero_shot or (foreign and entailment is not None):
        if entailment is None:
            raise InputError(f"Zero-shot labels need a model with an 'entailment' label: {own}.")
        if given is None:
            raise InputError("A zero-shot classifier needs labels, such as ['sport', 'politics'].")
        return Outputs(list(given), list(range(len(given))), entailment=entailment)
    if config.problem_type == "regression":
        raise InputError(
            "This model predicts a number. Wrap it in a function that turns that into a label."
        )
    if len(own) == 1 and given is not None and len(given) == 2:
        return Outputs(list(given), [0, 1], single=0)
    if len(own) == 1 or config.problem_type == "multi_label_classification":
        named = own if given is None else given
        if len(named) != 1 or (single := _position(named[0], own)) is None:
            raise InputError(
                f"This model judges each of {own} alone. Name the one to explain, "
                f"as in labels=[{own[0]!r}]."
            )
        return Outputs([f"not {named[0]}", named[0]], [0, 1], single=single)
    return match_labels(given, own)


def decision_from(row: NDArray[Any], columns: Sequence[int]) -> Decision:
    """From the probability of each of the model's classes."""
    if not np.all((row >= 0) & (row <= 1 + _ROUNDING)):
        error = f"The model returned {row.tolist()!r:.80}, not probabilities from 0 to 1."
        return Decision.unusable(len(columns), error)
    whole = Decision.from_probabilities(row.tolist())
    return Decision(
        columns.index(whole.outcome) if whole.outcome in columns else None,
        [whole.probabilities[column] for column in columns],
        [whole.margins[column] for column in columns],
    )


def _position(label: Any, own: Sequence[Any]) -> int | None:
    for spell in (str, lambda name: str(name).casefold()):
        if spell(label) in (names := [spell(name) for name in own]):
            return names.index(spell(label))
    return None
