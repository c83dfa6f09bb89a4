"""The user's model behind one interface: a frame in, checked outputs out."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from butfor._core.errors import InputError, ModelError, first_line
from butfor._core.plain import plain
from butfor._core.retries import retried
from butfor._tabular.arrays import Bools, Floats, Ints
from butfor._tabular.faults import NotFiniteError
from butfor._tabular.models import answers
from butfor._tabular.models.families import Adapter, adapter_for

_AGAIN = 1e-5
"""How far a second call may differ: threads add their shares in any order."""

_FEWER, _IN_FEWER = 16, 2e-2
"""A batch of this many rows may differ by this much: half precision depends on a batch's size."""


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
        target: Any = None,
    ) -> None:
        """`probe` is some reference rows to try it on; `bare` says that they came as an array.

        `target` picks one of several labels, and may name a class that the probe does not show.
        """
        self._columns = columns
        self.adapter = adapter_for(model, self.ordered(probe))
        self.estimator = self.adapter.model
        self.notes: list[str] = []
        """What had to be assumed about the model."""
        self.label: int | None = None
        """For a model that gives several labels at once, the position of the one explained."""
        self._method, self._logits = _method_of(self.adapter, regression), False
        self._bare = self.adapter.is_network or (columns is None and self.adapter.takes_array)
        answer = self._first_answer(probe, is_array=bare)
        self.has_predict = self._method == "predict_proba" and hasattr(self.estimator, "predict")
        predicted = self._call("predict", probe) if self.has_predict else answer
        self.classes: list[Any] = []
        if not regression and answers.is_multi_label(self.estimator, predicted):
            self._pick_label(predicted, target)
            answer, predicted = (answers.of_label(each, self.label) for each in (answer, predicted))
        self._gives_labels = not regression and answers.holds_labels(answer, self._method)
        self.gives_probabilities = not regression and not self._gives_labels
        if not regression and self.label is None:
            self._find_classes(answer, labels, target)
        if self.gives_probabilities and self.adapter.is_network:
            self._read_scores(answers.as_table(answer))
        outputs = self._as_outputs(answer, len(probe))
        self.probe_outputs, self.probe_usable = self._first_outputs(outputs)
        self._check_repeatable(probe, outputs)
        self.follows_probabilities = not self.has_predict or _agree(
            outputs[self.probe_usable], self._known(np.asarray(predicted)[self.probe_usable])
        )
        """False where `predict` is not the likeliest class, as under a tuned threshold."""

    def ordered(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The columns that the model reads, in its order."""
        is_ready = self._columns is None or self._columns == frame.columns.tolist()
        return frame if is_ready else frame[self._columns]

    def prepared(self, frame: pd.DataFrame) -> Any:
        """A frame as the model takes it."""
        return self.adapter.prepared(self.ordered(frame), bare=self._bare)

    def outputs(self, frame: pd.DataFrame) -> Floats:
        """Raises NotFiniteError if the model has no usable answer for some rows."""
        answer = self._call(self._method, frame)
        outputs = self._as_outputs(answer, len(frame))
        if not (usable := _finite(outputs)).all():
            raise NotFiniteError(self._complaint(answer, usable), usable)
        return outputs

    def reference_outputs(self, frame: pd.DataFrame) -> tuple[Floats, Bools]:
        """The outputs, and which are usable. A typical output stands in for each of the others."""
        outputs = self._as_outputs(self._call(self._method, frame), len(frame))
        return _filled(outputs, self.probe_outputs), _finite(outputs)

    def predicted(self, frame: pd.DataFrame) -> Ints:
        """The positions of the classes that `predict` gives."""
        return self._known(self._call("predict", frame))

    def _known(self, answer: Any) -> Ints:
        if not (known := (positions := self._positions(answer)) >= 0).all():
            label = plain(np.ravel(answer)[~known][0])
            raise NotFiniteError(f"The model returned {label!r}, not one of {self.classes}.", known)
        return positions

    def one_label(self, labels: Any) -> Any:
        """True outcomes with a column for each label, as the classes of the one explained."""
        if self.label is None or np.ndim(labels) != 2 or np.shape(labels)[1] <= self.label:
            return labels
        given = answers.of_label(answers.detached(labels), self.label)
        return np.array(self.classes, object)[given.astype(bool) * 1]

    def _call(self, method: str, frame: pd.DataFrame) -> Any:
        try:
            answer = retried(
                lambda: self.adapter.ask(method, self.prepared(frame.copy(deep=False)))
            )
            answer = answers.detached(answer)
            return answer if self.label is None else answers.of_label(answer, self.label)
        except InputError:
            raise
        except Exception as error:
            raise ModelError(f"The model failed on the rows with {first_line(error)}") from error

    def _first_answer(self, probe: pd.DataFrame, *, is_array: bool) -> Any:
        """Also settles whether the model gets frames or arrays."""
        try:
            return self._call(self._method, probe)
        except ModelError as first:
            if not (is_array or self._bare):
                raise
            self._bare = not self._bare
            try:
                return self._call(self._method, probe)
            except ModelError:
                if self.adapter.is_network:
                    raise first from first.__cause__
                raise

    def _pick_label(self, predicted: Any, target: Any) -> None:
        self.label, name = answers.label_named(self.adapter.classes, predicted, target)
        self.classes = [f"not {name}", name]
        self.notes.append(
            f"The model gives several labels at once. The target is that it gives label {name!r}, "
            "whatever happens to the others."
        )

    def _find_classes(self, answer: Any, labels: np.ndarray[Any, Any] | None, target: Any) -> None:
        known = self.adapter.classes
        self.classes = known or answers.classes_of(answer, labels, self._gives_labels)
        if self._gives_labels and not known and answers.may_be_class(target, self.classes):
            self.classes.append(plain(target))
            self.notes.append(f"The model gives {target!r} to none of the reference rows tried.")

    def _read_scores(self, scores: Floats) -> None:
        """A network does not say what its numbers are."""
        if answers.are_logits(scores):
            self._logits = True
            self.notes.append("The model's outputs leave 0 to 1, so they are read as logits.")
        elif scores.shape[1] > 1 and np.abs(scores.sum(axis=1) - 1).max() > _IN_FEWER:
            self.notes.append(
                "The model's outputs do not add up to 1, yet the greatest is read as its class. "
                f"{answers.ONE_OUTPUT}"
            )

    def _first_outputs(self, outputs: Floats) -> tuple[Floats, Bools]:
        usable = _finite(outputs)
        if not usable.any():
            raise ModelError("The model returned NaN or infinity for every reference row tried.")
        if not usable.all():
            self.notes.append(
                f"The model gives no usable output for {(~usable).sum()} of the {len(usable)} "
                "reference rows tried. Such rows never serve as real cases."
            )
        return _filled(outputs, outputs[usable]), usable

    def _check_repeatable(self, probe: pd.DataFrame, outputs: Floats) -> None:
        """Confirming an answer means nothing if the model may say otherwise next time."""
        scale = 1.0 if self.classes else float(np.abs(self.probe_outputs).max())

        def differences(rows: int) -> Floats:
            again = self._as_outputs(self._call(self._method, probe.iloc[:rows]), rows)
            return np.asarray(np.nan_to_num(np.abs(again - outputs[:rows])).max(axis=1))

        if (varied := differences(len(probe)) > _AGAIN * scale).any():
            raise ModelError(
                f"The model is not repeatable: asked twice, it gave {varied.sum()} of {len(probe)} "
                "reference rows another output. Turn off its dropout or sampling, as with "
                "model.eval(), or give a function that averages fixed draws."
            )
        apart: Floats = np.zeros(1)
        with suppress(ModelError):  # The search will meet the same fault, and can name its row.
            apart = differences(min(_FEWER, (len(probe) + 1) // 2))
        if apart.max() > _IN_FEWER * scale:
            raise ModelError(
                "The model is not repeatable: a row's output depends on the rows beside it. "
                "Fit any scaling, ranks or thresholds once, beforehand."
            )

    def _positions(self, answer: Any) -> Ints:
        """-1 for a label that is none of the classes."""
        if self.label is not None:
            return np.asarray(answer, np.intp)
        codes, found = pd.factorize(np.ravel(answer))
        known = [self.classes.index(c) if c in self.classes else -1 for c in plain(found)]
        return np.array([*known, -1], np.intp).take(np.asarray(codes, np.intp))

    def _complaint(self, answer: Any, usable: Bools) -> str:
        if not self._gives_labels or pd.isna(label := np.ravel(answer)[~usable][0]):
            return "The model returned NaN or infinity."
        return (
            f"The model returned {plain(label)!r}, and the reference rows tried get only "
            f"{self.classes}. Give labels that hold every class, or return a DataFrame of chances."
        )

    def _as_outputs(self, answer: Any, rows: int) -> Floats:
        """With NaN in a line that cannot be used."""
        if self._gives_labels:
            count = len(self.classes)
            answer = np.vstack([np.eye(count), np.full(count, np.nan)])[self._positions(answer)]
        values = answers.as_table(answer)
        if self._logits:
            values = special.expit(values) if values.shape[1] == 1 else special.softmax(values, 1)
        if len(self.classes) == 2 and values.shape == (rows, 1):
            values = np.hstack([1 - values, values])
        answers.check_outputs(values, rows, self.classes)
        return values


def _method_of(adapter: Adapter, regression: bool) -> str:
    if regression and adapter.classes:
        raise InputError(
            f"A target range is for regressors. Give one of the classes {adapter.classes}."
        )
    if not regression and adapter.is_regressor:
        raise InputError("The model is a regressor, so give the target as a range: (low, high).")
    for method in (
        ("predict", "__call__") if regression else ("predict_proba", "predict", "__call__")
    ):
        if hasattr(adapter.model, method):
            return method
    raise InputError(
        f"The model must have predict_proba or predict, or be a function; "
        f"it is a {type(adapter.model).__name__}."
    )


def _finite(outputs: Floats) -> Bools:
    return np.asarray(np.isfinite(outputs).all(axis=1))


def _filled(outputs: Floats, usual: Floats) -> Floats:
    return np.where(_finite(outputs)[:, None], outputs, usual.mean(axis=0))


def _agree(probabilities: Floats, predicted: Ints) -> bool:
    chosen = probabilities[np.arange(len(predicted)), predicted]
    return bool((chosen == probabilities.max(axis=1)).all())
