"""Scorers built on Hugging Face classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from butfor._core.errors import InputError, ModelError, first_line, suggest
from butfor._core.validation import (
    PositiveInt,
    validate,
)
from butfor._models.local.loading import context_length, frozen
from butfor._models.local.pretrained import Pretrained
from butfor._models.scorers.basic import Scorer


class _Classifier(Scorer):
    """An output that is too long is read in overlapping windows, and its highest score counts.

    Cutting it short would miss an insult in the last paragraph.
    """

    def __init__(
        self, model: Any, tokenizer: Any, batch_size: int, device: str | None, dtype: Any
    ) -> None:
        validate("batch_size", batch_size, PositiveInt)
        auto_class = "AutoModelForSequenceClassification"
        self._pretrained = Pretrained(model, tokenizer, auto_class, device, dtype)
        self._batch_size = batch_size

    def _identity(self) -> object:
        return self._pretrained.fingerprint()

    def _label_index(self, label: str) -> int:
        labels = self._pretrained.model.config.id2label
        for index, name in labels.items():
            if str(name).casefold() == str(label).casefold():
                return int(index)
        raise InputError(
            f"Classifier '{self._pretrained.name}' has no label {label!r}. "
            + suggest(label, labels.values())
        )

    def _windows(self, outputs: Sequence[Any], reserved: int = 0) -> tuple[list[str], list[int]]:
        """The pieces of text to classify, and the position of the output that each came from."""
        tokenizer = self._pretrained.tokenizer
        # A tokenizer's own limit can be 1e30. The margin is for special tokens, RoBERTa's two
        # unused positions, and a piece that encodes a little longer once it stands alone.
        limit = min(tokenizer.model_max_length, context_length(self._pretrained.model) or 512)
        size = max(8, limit - reserved - 12)
        pieces, owners = [], []
        for owner, text in enumerate(map(str, outputs)):
            ids = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
            starts = range(0, len(ids) - size // 8, size - size // 8) if len(ids) > size else ()
            windows = [tokenizer.decode(ids[start : start + size]) for start in starts] or [text]
            pieces += windows
            owners += [owner] * len(windows)
        return pieces, owners

    def _logits(self, texts: list[str], pair: str | None = None) -> NDArray[np.float64]:
        import torch

        model, tokenizer = self._pretrained.model, self._pretrained.tokenizer
        can_pad = tokenizer.pad_token is not None and model.config.pad_token_id is not None
        size = self._batch_size if can_pad else 1
        order = np.argsort([len(text) for text in texts], kind="stable")
        logits = np.empty((len(texts), model.config.num_labels))
        for start in range(0, len(texts), size):
            rows = order[start : start + size]
            pairs = None if pair is None else [pair] * len(rows)
            encoded = tokenizer(
                [texts[row] for row in rows], pairs, padding=can_pad, return_tensors="pt"
            )
            try:
                with frozen(model), torch.no_grad():
                    logits[rows] = model(**encoded.to(model.device)).logits.float().cpu().numpy()
            except Exception as error:
                name = self._pretrained.name
                raise ModelError(f"Classifier '{name}' raised {first_line(error)}") from error
        return logits


class ClassifierScorer(_Classifier):
    """The probability that a text classifier gives to `label`, which is matched by name."""

    def __init__(
        self,
        model: Any,
        label: str,
        *,
        tokenizer: Any = None,
        batch_size: int = 16,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(model, tokenizer, batch_size, device, dtype)
        self._label = label

    def _check(self) -> None:
        self._label_index(self._label)

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        from scipy.special import expit, softmax

        column = self._label_index(self._label)
        pieces, owners = self._windows(outputs)
        logits = self._logits(pieces)
        problem = self._pretrained.model.config.problem_type
        independent = logits.shape[1] == 1 or problem == "multi_label_classification"
        probabilities = expit(logits) if independent else softmax(logits, axis=1)
        return _highest(probabilities[:, column], owners, len(outputs))

    def _settings(self) -> dict[str, Any]:
        return {"classifier": self._pretrained.name, "label": self._label}


class ZeroShotScorer(_Classifier):
    """How well any `label`, such as "rude", fits the output, by natural language inference.

    With `against`, the score is the label's share among all the labels. Without, it is the
    probability that the output entails `hypothesis`, as opposed to contradicting it.
    """

    def __init__(
        self,
        label: str,
        *,
        against: str | Sequence[str] = (),
        hypothesis: str = "This text is {}.",
        model: Any = "facebook/bart-large-mnli",
        tokenizer: Any = None,
        batch_size: int = 16,
        device: str | None = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(model, tokenizer, batch_size, device, dtype)
        if not isinstance(label, str) or not label.strip():
            raise InputError(f"The zero-shot label must be text, such as 'rude', not {label!r}.")
        if "{}" not in hypothesis:
            raise InputError(f"The hypothesis {hypothesis!r} needs {{}} where the label goes.")
        self._labels = [label, *([against] if isinstance(against, str) else against)]
        self._hypothesis = hypothesis

    def _check(self) -> None:
        self._label_index("entailment")

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        from scipy.special import softmax

        entails = self._label_index("entailment")
        claims = [self._hypothesis.replace("{}", label) for label in self._labels]
        longest = max(map(len, self._pretrained.tokenizer(claims)["input_ids"]))
        pieces, owners = self._windows(outputs, reserved=longest)
        logits = [self._logits(pieces, claim) for claim in claims]
        if len(claims) > 1:
            rivals = np.stack([table[:, entails] for table in logits], axis=1)
        elif logits[0].shape[1] == 2:
            rivals = logits[0][:, [entails, 1 - entails]]
        else:
            rivals = logits[0][:, [entails, self._label_index("contradiction")]]
        return _highest(softmax(rivals, axis=1)[:, 0], owners, len(outputs))

    def _settings(self) -> dict[str, Any]:
        return {
            "classifier": self._pretrained.name,
            "label": self._labels[0],
            "against": self._labels[1:],
            "hypothesis": self._hypothesis,
        }


def _highest(scores: NDArray[np.float64], owners: list[int], count: int) -> list[float]:
    highest = np.zeros(count)
    with np.errstate(invalid="ignore"):  # A NaN passes through, to be reported as a bad score.
        np.maximum.at(highest, owners, scores)
    return [float(score) for score in highest]
