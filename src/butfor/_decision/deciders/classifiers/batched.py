"""Decisions by a function of a list of texts, or by a scikit-learn pipeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from butfor._core.awaiting import awaited
from butfor._core.errors import ModelError
from butfor._core.retries import retried
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider, Decision
from butfor._decision.deciders.classifiers.labels import decision_from
from butfor._decision.deciders.function import FunctionDecider
from butfor._decision.deciders.task import Task
from butfor._models.errors import reported_as

_DECIMALS = 6
"""Past these, a probability in single precision may stray outside 0 to 1."""
_TELLING_WORDS, _MOST_TERMS = 24, 50_000
"""So many words are suggested for each label, out of at most so many of the vocabulary."""


class BatchDecider(Decider):
    """Each answer is a row of probabilities, or what a function of one text may return."""

    def __init__(
        self,
        function: Callable[[list[Any]], Any],
        task: Task,
        budget: Budget,
        batch_size: int,
    ) -> None:
        super().__init__(task, budget)
        self._function, self.batch_size = function, batch_size
        self._single = FunctionDecider(function, task, budget)

    def verify(self, text: str) -> Decision:
        return self.decide([text])[0]

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        self.budget.record_call()
        with reported_as(ModelError, "The model"):
            answers = retried(lambda: awaited(self._function(list(map(self.task.fill, texts)))))
        if hasattr(answers, "columns"):  # A data frame, whose columns may be the labels.
            is_named = set(self.task.names) <= set(map(str, answers.columns))
            answers = answers.to_dict("records") if is_named else answers.to_numpy()
        answers = answers.tolist() if hasattr(answers, "tolist") else answers
        if not isinstance(answers, list | tuple) or len(answers) != len(texts):
            raise ModelError(
                f"The model was given a list of {len(texts)}, and must return one answer for "
                f"each text, not {answers!r:.60}."
            )
        return [self._read(answer) for answer in answers]

    def _read(self, answer: Any) -> Decision:
        answer, count = (
            answer.tolist() if hasattr(answer, "tolist") else answer,
            len(self.task.names),
        )
        if isinstance(answer, float) and count == 2 and str(answer) not in self.task.names:
            if not 0 <= round(answer, _DECIMALS) <= 1:
                error = f"The model returned {answer:g}, not a probability from 0 to 1."
                return Decision.unusable(count, error)
            answer = [max(1 - answer, 0), max(answer, 0)]
        if not isinstance(answer, list | tuple):
            return self._single.read(answer)
        if all(isinstance(entry, Mapping) and "score" in entry for entry in answer):
            return self._single.read({entry.get("label"): entry["score"] for entry in answer})
        if len(answer) != count:
            error = f"The model returned {len(answer)} values for a text, and has {count} labels."
            return Decision.unusable(count, error)
        return self._single.read(dict(zip(self.task.names, answer, strict=True)))


class Estimator:
    """A fitted scikit-learn classifier that takes texts."""

    def __init__(self, model: Any) -> None:
        self.model, self._telling = model, dict[int, list[str]]()

    def probabilities(self, texts: list[Any]) -> NDArray[np.float64]:
        if hasattr(self.model, "predict_proba"):
            return np.asarray(self.model.predict_proba(texts), dtype=float)
        if hasattr(self.model, "decision_function"):
            scores = np.asarray(self.model.decision_function(texts), dtype=float)
            both = np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores
            return np.asarray(softmax(both, 1))
        return np.asarray(self.model.predict(texts)[:, None] == self.model.classes_, dtype=float)

    def telling_words(self, column: int) -> list[str]:
        """The words of its vectoriser that, alone, speak most for a class."""
        if column not in self._telling:
            steps = getattr(getattr(self.model, "best_estimator_", self.model), "steps", ())
            terms = sorted(t for _, step in steps for t in getattr(step, "vocabulary_", ()))
            words = [term for term in terms if term.isalpha() and len(term) > 2]
            words = words[:: len(words) // _MOST_TERMS + 1]
            chances = self.probabilities(words)[:, column] if words else np.empty(0)
            order = np.argsort(-chances, kind="stable")
            self._telling[column] = [words[index] for index in order[:_TELLING_WORDS]]
        return self._telling[column]


class EstimatorDecider(Decider):
    """`predict` decides, since a tuned threshold or an SVM can overrule the probabilities."""

    def __init__(
        self, estimator: Estimator, columns: list[int], task: Task, budget: Budget, batch_size: int
    ) -> None:
        super().__init__(task, budget)
        self._estimator, self._columns, self.batch_size = estimator, columns, batch_size
        if not hasattr(estimator.model, "predict_proba"):
            self.notes.append("The model gives no probabilities, so the scores are not calibrated.")

    def verify(self, text: str) -> Decision:
        return self.decide([text])[0]

    def decide(self, texts: Sequence[str]) -> list[Decision]:
        model, filled = self._estimator.model, [self.task.fill(text) for text in texts]
        self.budget.record_call()
        with reported_as(ModelError, "The model"):
            rows, said = self._estimator.probabilities(filled), model.predict(filled)
        classes = [model.classes_[column] for column in self._columns]
        decisions = [decision_from(row, self._columns) for row in rows]
        return [
            soft
            if soft.error
            else replace(soft, outcome=classes.index(label) if label in classes else None)
            for soft, label in zip(decisions, said, strict=True)
        ]

    def telling_words(self, target: int) -> list[str]:
        with reported_as(ModelError, "The model"):
            return self._estimator.telling_words(self._columns[target])
