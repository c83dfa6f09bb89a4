"""Making sense of what a model returns: labels, probabilities, logits, or several labels."""

from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from butfor._core.errors import InputError, ModelError, first_line, suggest
from butfor._core.plain import plain
from butfor._tabular.arrays import Floats

_ROUNDING = 1e-6
"""How far a probability may lie outside 0 to 1."""

ONE_OUTPUT = "To explain one of several outputs, give a function that returns just that one."


def detached(answer: Any) -> Any:
    """A tensor or a sparse matrix as an array; anything else as it is."""
    if hasattr(answer, "detach"):
        answer = answer.detach().cpu()
        return (answer.double() if answer.is_floating_point() else answer).numpy()
    return answer.toarray() if sparse.issparse(answer) else answer


def as_table(answer: Any) -> Floats:
    try:
        values = np.array(answer, dtype=float)
    except (TypeError, ValueError, RuntimeError) as error:
        hint = f" {ONE_OUTPUT}" if isinstance(answer, tuple | dict) else ""
        raise ModelError(f"The model must return numbers: {first_line(error)}{hint}") from error
    return values[:, None] if values.ndim == 1 else values


def check_outputs(values: Floats, rows: int, classes: list[Any]) -> None:
    wanted = (rows, len(classes) or 1)
    if values.shape != wanted:
        hint = "" if classes else " A target range is for regressors."
        hint += f" {ONE_OUTPUT}" if values.size > np.prod(wanted) else ""
        raise ModelError(f"The model returned shape {values.shape}, not {wanted}.{hint}")
    if classes and len(strays := _improbable(values)):
        raise ModelError(
            f"The model returned {strays[np.abs(strays - 0.5).argmax()]:.4g}, which is "
            "not a probability. For a regressor, give the target as (low, high)."
        )


def _improbable(values: Floats) -> Floats:
    return values[np.isfinite(values) & ((values < -_ROUNDING) | (values > 1 + _ROUNDING))]


def are_logits(values: Floats) -> bool:
    return values.ndim == 2 and len(_improbable(values)) > 0


def holds_labels(answer: Any, method: str) -> bool:
    """Whether a classifier's answer is labels, rather than probabilities."""
    if method == "predict_proba" or _holds_parts(answer):
        return False
    values = np.asarray(answer)
    if not 1 <= values.ndim <= 2 or (values.ndim == 2 and values.shape[1] != 1):
        return False
    if values.dtype.kind != "f":
        return True
    values = values[np.isfinite(values)]
    return bool((values % 1 == 0).all() and ((values < 0) | (values > 1)).any())


def _holds_parts(answer: Any) -> bool:
    """Such as a network's `(logits, hidden)`."""
    return isinstance(answer, tuple | list) and any(hasattr(p, "detach") for p in answer[:1])


def classes_of(answer: Any, labels: np.ndarray[Any, Any] | None, gives_labels: bool) -> list[Any]:
    """The classes of a model that does not list them."""
    if isinstance(answer, pd.DataFrame) and answer.shape[1] > 1:
        return list(plain(answer.columns))
    known = _distinct(labels) if labels is not None else set()
    if gives_labels:
        given = _distinct(np.ravel(answer))
        given |= {0, 1} if given <= {0, 1} else set()
        return _in_order(known | given if known & given else given)
    shape = as_table(answer).shape
    width = max(2, shape[-1]) if len(shape) == 2 else 2
    return _in_order(known) if len(known) == width else list(range(width))


def _distinct(labels: np.ndarray[Any, Any]) -> set[Any]:
    return set(plain(pd.unique(labels[~pd.isna(labels)])))


def _in_order(labels: set[Any]) -> list[Any]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def may_be_class(target: Any, classes: list[Any]) -> bool:
    """Whether the target is a class that no reference row has, rather than a slip."""
    target = plain(target)
    if not classes or target in [*classes, None, "opposite"]:
        return False
    if not isinstance(target, str):
        return isinstance(target, int | float) and not isinstance(classes[0], str)
    spelled = [label.casefold() for label in classes if isinstance(label, str)]
    if len(spelled) == 1:
        return target.casefold() not in spelled
    return bool(spelled) and not get_close_matches(target.casefold(), spelled)


def is_multi_label(model: Any, predicted: Any) -> bool:
    """Whether an estimator's `predict` has a column for each of several labels."""
    if not hasattr(model, "classes_") or np.ndim(predicted) != 2 or np.shape(predicted)[1] == 1:
        return False
    if np.asarray(predicted).dtype.kind == "f" and (np.asarray(predicted) % 1 != 0).any():
        return False
    each = [list(c) for c in model.classes_ if np.ndim(c)]
    if not np.isin(predicted, (0, 1)).all() or any(c != [0, 1] for c in each):
        raise InputError(f"The model gives each row {np.shape(predicted)[1]} classes. {ONE_OUTPUT}")
    return True


def label_named(names: list[Any] | None, predicted: Any, target: Any) -> tuple[int, Any]:
    """The position and the name of the label that the target asks for."""
    count, target = np.shape(predicted)[1], plain(target)
    names = names if names and len(names) == count else list(range(count))
    if target not in names:
        raise InputError(
            f"The model gives several labels at once, so the target must be one of them, and "
            f"{target!r} is not. {suggest(target, names)}"
        )
    return names.index(target), names[names.index(target)]


def of_label(answer: Any, position: Any) -> Any:
    """One label's part of an answer: a column, or one of a list of tables."""
    return answer[position] if isinstance(answer, list) else np.asarray(answer)[:, position]
