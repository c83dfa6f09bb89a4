"""Scorers built on Hugging Face classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from butfor._core.errors import InputError, ModelError, suggest
from butfor._core.validation import PositiveInt, validate
from butfor._models.errors import reported_as
from butfor._models.local.loading import IN_USE, context_length, frozen
from butfor._models.local.pretrained import Pretrained
from butfor._models.replies import text_of
from butfor._models.scorers.base import Scorer

_USUAL_CONTEXT = 512
"""BERT's length, for a model that states none. A tokenizer's own limit can be 1e30."""
_SPARE_TOKENS = 12
"""For special tokens, RoBERTa's two unused positions, and a window that encodes longer alone."""
_OVERLAP = 8
"""Windows share one part in so many, so that a sentence at a cut is whole in one of them."""


class _Classifier(Scorer):
    """An output that is too long is read in overlapping windows, and its highest score counts.

    Cutting it short would miss an insult in the last paragraph.
    """

    _label: str
    """The label that the model must have."""

    def __init__(
        self, model: Any, tokenizer: Any, batch_size: int, device: str | None, dtype: Any
    ) -> None:
        self._batch_size = validate("batch_size", batch_size, PositiveInt)
        auto_class = "AutoModelForSequenceClassification"
        self._pretrained = Pretrained(model, tokenizer, auto_class, device, dtype)

    def _identity(self) -> object:
        return self._pretrained.fingerprint()

    def _check(self) -> None:
        self._label_index(self._label)

    def _label_index(self, label: str) -> int:
        labels = self._pretrained.loaded[0].config.id2label
        for index, name in labels.items():
            if str(name).casefold() == str(label).casefold():
                return int(index)
        raise InputError(
            f"Classifier '{self._pretrained.name}' has no label {label!r}. "
            + suggest(label, labels.values())
        )

    def _windows(self, outputs: Sequence[Any], reserved: int = 0) -> tuple[list[str], list[int]]:
        """The texts to classify, and where among them each output's first one stands."""
        model, tokenizer = self._pretrained.loaded
        limit = min(tokenizer.model_max_length, context_length(model) or _USUAL_CONTEXT)
        size = max(_OVERLAP, limit - reserved - _SPARE_TOKENS)
        shared, windows, firsts = size // _OVERLAP, list[str](), []
        for text in map(text_of, outputs):
            with IN_USE:
                ids = tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
            starts = range(0, len(ids) - shared, size - shared) if len(ids) > size else ()
            firsts.append(len(windows))
            windows += [tokenizer.decode(ids[start : start + size]) for start in starts] or [text]
        return windows, firsts

    def _logits(self, texts: list[str], pair: str | None = None) -> NDArray[np.float64]:
        import torch

        model, tokenizer = self._pretrained.loaded
        can_pad = tokenizer.pad_token is not None and model.config.pad_token_id is not None
        size = self._batch_size if can_pad else 1
        order = np.argsort([len(text) for text in texts], kind="stable")
        logits = np.empty((len(texts), model.config.num_labels))
        side = "left" if model.config.model_type == "xlnet" else "right"  # It reads the last token.
        source = f"Classifier '{self._pretrained.name}'"
        with reported_as(ModelError, source), frozen(model), torch.no_grad():
            for rows in np.split(order, range(size, len(texts), size)):
                pairs = None if pair is None else [pair] * len(rows)
                batch = [texts[row] for row in rows]
                # Padding on the left would move a text's positions with the rest of its batch.
                encoded = tokenizer(
                    batch, pairs, padding=can_pad, padding_side=side, return_tensors="pt"
                )
                logits[rows] = model(**encoded.to(model.device)).logits.float().cpu().numpy()
        return logits


class ClassifierScorer(_Classifier):
    """Scores the probability that a Hugging Face text classifier gives to one label.

    An output that is too long for the classifier is read in overlapping windows, and the highest
    score counts. It needs the `llm` extra.

    Args:
        model: A Hugging Face name or a folder, which is loaded on first use, or a loaded model.
        label: The label's name in the model's config, in any case.
        tokenizer: A name, folder or object. By default it is the one saved with the model.
        batch_size: The most texts classified at once.
        device: Where to load the model. By default it is a GPU if there is one.
        dtype: The precision to load it in, as for `HuggingFaceGenerator`.

    Raises:
        InputError: `model` is neither a name nor a model, or `batch_size` is below 1. An unknown
            label is reported on first use, before any sample is drawn.

    Example:
        >>> from butfor import ClassifierScorer
        >>> name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        >>> negative = ClassifierScorer(name, "negative")
        >>> round(negative("The parcel came late and broken."), 2)
        1.0
    """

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
        self._label, self._settings = label, {"classifier": self._pretrained.name, "label": label}

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        column, (windows, firsts) = self._label_index(self._label), self._windows(outputs)
        logits, problem = self._logits(windows), self._pretrained.loaded[0].config.problem_type
        independent = logits.shape[1] == 1 or problem == "multi_label_classification"
        probabilities = expit(logits) if independent else softmax(logits, axis=1)
        return _highest(probabilities[:, column], firsts)


class ZeroShotScorer(_Classifier):
    """Scores how well any label, such as "rude", fits the output, by natural language inference.

    Long outputs are read as by `ClassifierScorer`. It needs the `llm` extra.

    Args:
        label: The trait in a word or a phrase.
        against: Rival labels. With them, the score is the label's share among all the labels.
            Without, it is the probability that the output entails the hypothesis, as opposed to
            contradicting it.
        hypothesis: The claim to test, with `{}` where a label goes.
        model: A classifier with an "entailment" label: a Hugging Face name or a folder, which is
            loaded on first use, or a loaded model.
        tokenizer: A name, folder or object. By default it is the one saved with the model.
        batch_size: The most texts classified at once.
        device: Where to load the model. By default it is a GPU if there is one.
        dtype: The precision to load it in, as for `HuggingFaceGenerator`.

    Raises:
        InputError: `label` is blank, `hypothesis` lacks `{}`, `model` is neither a name nor a
            model, or `batch_size` is below 1.

    Example:
        >>> from butfor import ZeroShotScorer
        >>> ZeroShotScorer("rude", against="polite")  # doctest: +NORMALIZE_WHITESPACE
        ZeroShotScorer(classifier='facebook/bart-large-mnli', label='rude', against=['polite'],
                       hypothesis='This text is {}.')
    """

    _label = "entailment"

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
        self._hypothesis, self._settings = hypothesis, {"classifier": self._pretrained.name}
        self._settings |= {"label": label, "against": self._labels[1:], "hypothesis": hypothesis}

    def _score(self, outputs: Sequence[Any]) -> Sequence[float]:
        entails = self._label_index(self._label)
        claims = [self._hypothesis.replace("{}", label) for label in self._labels]
        _, tokenizer = self._pretrained.loaded
        with IN_USE:
            longest = max(map(len, tokenizer(claims)["input_ids"]))
        windows, firsts = self._windows(outputs, reserved=longest)
        logits = [self._logits(windows, claim) for claim in claims]
        if len(claims) > 1:
            rivals = np.stack([table[:, entails] for table in logits], axis=1)
        else:
            denies = 1 - entails if logits[0].shape[1] == 2 else self._label_index("contradiction")
            rivals = logits[0][:, [entails, denies]]
        return _highest(softmax(rivals, axis=1)[:, 0], firsts)


def _highest(scores: NDArray[np.float64], firsts: list[int]) -> list[float]:
    """Each output's highest score. A NaN passes through, to be reported as a bad score."""
    return list(map(float, np.maximum.reduceat(scores, firsts)))
