"""The user's model behind one interface: a frame in, checked outputs out."""

from typing import Any

import numpy as np
import pandas as pd

from butfor._core.errors import InputError, ModelError, first_line
from butfor._core.plain import plain
from butfor._core.retries import retried
from butfor._tabular.arrays import Floats, Ints
from butfor._tabular.faults import NotFiniteError


class Model:
    """An estimator or a function. Its outputs are class probabilities, or one prediction."""

    def __init__(
        self,
        model: Any,
        columns: list[Any] | None,
        probe: pd.DataFrame,
        *,
        regression: bool,
        labels: np.ndarray[Any, Any] | None,
        bare: bool,
    ) -> None:
        """`probe` is some reference rows to try it on; `bare` says that they came as an array."""
        self.estimator = model
        self._columns = columns
        self._method = _method_of(model, regression)
        self._bare = columns is None and hasattr(model, "n_features_in_")
        try:
            answer = self._call(self._method, probe)
        except ModelError:
            if not (bare or self._bare):
                raise
            self._bare = not self._bare
            answer = self._call(self._method, probe)
        self._gives_labels = not regression and _holds_labels(answer, self._method)
        self.gives_probabilities = not regression and not self._gives_labels
        self.classes: list[Any] = [] if regression else self._classes(answer, labels)
        self.probe_outputs = self._as_outputs(answer, len(probe))
        self.has_predict = self._method == "predict_proba" and hasattr(model, "predict")
        self.follows_probabilities = not self.has_predict or _agree(
            self.probe_outputs, self.predicted(probe)
        )
        """False where `predict` is not the likeliest class, as under a tuned threshold."""

    def ordered(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that the model reads, in its order."""
        is_ready = self._columns is None or self._columns == frame.columns.tolist()
        return frame if is_ready else frame[self._columns]

    def prepared(self, frame: pd.DataFrame) -> Any:
        """A frame as the model takes it."""
        frame = self.ordered(frame)
        return frame.to_numpy(copy=True) if self._bare else frame

    def outputs(self, frame: pd.DataFrame) -> Floats:
        return self._as_outputs(self._call(self._method, frame), len(frame))

    def predicted(self, frame: pd.DataFrame) -> Ints:
        """The positions of the classes that `predict` gives."""
        return self._positions(self._call("predict", frame))

    def _call(self, method: str, frame: pd.DataFrame) -> Any:
        try:
            ask = getattr(self.estimator, method)
            return retried(lambda: ask(self.prepared(frame.copy(deep=False))))
        except Exception as error:
            raise ModelError(f"The model failed on the rows with {first_line(error)}") from error

    def _classes(self, answer: Any, labels: np.ndarray[Any, Any] | None) -> list[Any]:
        if getattr(self.estimator, "classes_", None) is not None:
            return list(plain(self.estimator.classes_))
        if isinstance(answer, pd.DataFrame) and answer.shape[1] > 1:
            return list(plain(answer.columns))
        known = set() if labels is None else set(plain(pd.unique(labels[~pd.isna(labels)])))
        if self._gives_labels:
            given = set(plain(np.ravel(answer)))
            given |= {0, 1} if given <= {0, 1} else set()
            return _in_order(known | given if known & given else given)
        width = max(2, np.shape(answer)[-1]) if np.ndim(answer) == 2 else 2
        return _in_order(known) if len(known) == width else list(range(width))

    def _positions(self, answer: Any) -> Ints:
        codes, found = pd.factorize(np.ravel(answer), use_na_sentinel=False)
        for label in plain(found):
            if label not in self.classes:
                raise ModelError(f"The model returned {label!r}, not one of {self.classes}.")
        return np.array([self.classes.index(label) for label in plain(found)], np.intp).take(
            np.asarray(codes, np.intp)
        )

    def _as_outputs(self, answer: Any, rows: int) -> Floats:
        if self._gives_labels:
            answer = np.eye(len(self.classes))[self._positions(answer)]
        try:
            values = np.array(answer, dtype=float)
        except (TypeError, ValueError) as error:
            raise ModelError(f"The model must return numbers: {first_line(error)}") from error
        values = values[:, None] if values.ndim == 1 else values
        if len(self.classes) == 2 and values.shape == (rows, 1):
            values = np.hstack([1 - values, values])
        wanted = (rows, len(self.classes) or 1)
        if values.shape != wanted:
            hint = "" if self.classes else " A target range is for regressors."
            raise ModelError(f"The model returned shape {values.shape}, not {wanted}.{hint}")
        if not np.isfinite(values).all():
            raise NotFiniteError(
                "The model returned NaN or infinity.", np.asarray(np.isfinite(values).all(axis=1))
            )
        if self.classes and (values.min() < -1e-6 or values.max() > 1 + 1e-6):
            raise ModelError(
                f"The model returned {values.flat[np.abs(values - 0.5).argmax()]:.4g}, which is "
                "not a probability. For a regressor, give the target as (low, high)."
            )
        return values


def _method_of(model: Any, regression: bool) -> str:
    is_classifier = getattr(model, "classes_", None) is not None
    if regression and is_classifier:
        raise InputError(
            f"A target range is for regressors. Give one of the classes {plain(model.classes_)}."
        )
    if not regression and _is_regressor(model):
        raise InputError("The model is a regressor, so give the target as a range: (low, high).")
    for method in (
        ("predict", "__call__") if regression else ("predict_proba", "predict", "__call__")
    ):
        if hasattr(model, method):
            return method
    raise InputError(
        f"The model must have predict_proba or predict, or be a function; "
        f"it is a {type(model).__name__}."
    )


def _is_regressor(model: Any) -> bool:
    from sklearn.base import BaseEstimator, is_regressor

    return isinstance(model, BaseEstimator) and bool(is_regressor(model))


def _holds_labels(answer: Any, method: str) -> bool:
    """Whether a classifier's answer is labels, rather than probabilities."""
    if method == "predict_proba" or not 1 <= np.ndim(answer) <= 2:
        return False
    values = np.asarray(answer)
    if values.ndim == 2 and values.shape[1] != 1:
        return False
    if values.dtype.kind != "f":
        return True
    return bool((values % 1 == 0).all() and ((values < 0) | (values > 1)).any())


def _in_order(labels: set[Any]) -> list[Any]:
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def _agree(probabilities: Floats, predicted: Ints) -> bool:
    chosen = probabilities[np.arange(len(predicted)), predicted]
    return bool((chosen == probabilities.max(axis=1)).all())
