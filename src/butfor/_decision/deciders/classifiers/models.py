"""The kinds of classifier, as `deciders/models.py` describes a kind of model."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from butfor._core.errors import InputError, require
from butfor._core.seeds import fingerprint
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider
from butfor._decision.deciders.classifiers.batched import BatchDecider, Estimator, EstimatorDecider
from butfor._decision.deciders.classifiers.labels import Outputs
from butfor._decision.deciders.models import DecisionModel, model_name, sampled_weights
from butfor._models.local.loading import frozen, load_model, load_tokenizer

if TYPE_CHECKING:
    from butfor._decision.deciders.classifiers.transformer import Classifier

_HYPOTHESIS = "This example is {}."
"""The default of Hugging Face's pipeline, so that the two agree."""
_LEAST_BATCH = 64
"""A call of a scikit-learn pipeline costs as much as dozens of texts."""


class BatchFunctionModel(DecisionModel):
    name = "function"
    takes_pairs = is_opaque = True

    def open(self, budget: Budget) -> AbstractContextManager[Decider]:
        return nullcontext(BatchDecider(self.source, self.task, budget, self.batch_size))


@dataclass
class EstimatorModel(DecisionModel):
    name = "scikit-learn model"
    takes_pairs = is_opaque = True

    outputs: Outputs

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator(self.source)

    def open(self, budget: Budget) -> AbstractContextManager[Decider]:
        columns, size = self.outputs.columns, max(self.batch_size, _LEAST_BATCH)
        return nullcontext(EstimatorDecider(self._estimator, columns, self.task, budget, size))


@dataclass
class ClassifierModel(DecisionModel):
    name = "classifier"
    is_costly = True

    outputs: Outputs
    hypothesis: str | None
    window: int | None
    """The most tokens that the user's pipeline was told to read."""

    def __post_init__(self) -> None:
        for argument in self.loading.keys() - {"tokenizer", "device", "dtype"}:
            raise InputError(f"{argument} is for causal models, not a classifier. Omit it.")
        if self.outputs.entailment is not None:
            self.hypothesis = self.hypothesis or _HYPOTHESIS
        if self.hypothesis is not None and "{}" not in str(self.hypothesis):
            raise InputError(f"The hypothesis {self.hypothesis!r} needs {{}} where the label goes.")

    def __getstate__(self) -> dict[str, Any]:
        """A worker loads a named model for itself."""
        return {name: value for name, value in vars(self).items() if name != "loaded"}

    @property
    def takes_pairs(self) -> bool:  # type: ignore[override]
        return self.hypothesis is None

    def why_no_gradients(self) -> str:
        return "it works on those of a causal model alone"

    @cached_property
    def loaded(self) -> "Classifier":
        placement = {name: self.loading.get(name) for name in ("device", "dtype")}
        module = load_model(
            self.source, auto_class="AutoModelForSequenceClassification", **placement
        )
        from butfor._decision.deciders.classifiers.transformer import Classifier

        tokenizer = load_tokenizer(self.source, self.loading.get("tokenizer"))
        claims = (
            [self.hypothesis.replace("{}", n) for n in self.task.names] if self.hypothesis else []
        )
        return Classifier(module, tokenizer, self.outputs, claims, self.window)

    def settings(self) -> dict[str, Any]:
        dtype = self.loading.get("dtype")
        given = {
            "hypothesis": self.hypothesis,
            "window": self.window,
            "dtype": dtype and str(dtype),
        }
        return {"model": model_name(self.source), **{k: v for k, v in given.items() if v}}

    def fingerprints(self) -> dict[str, str]:
        return {"model": fingerprint(sampled_weights(self.source))}

    @contextmanager
    def open(self, budget: Budget) -> Iterator[Decider]:
        with frozen(self.loaded.module), require("torch", "llm").inference_mode(False):
            from butfor._decision.deciders.classifiers.transformer import ClassifierDecider

            yield ClassifierDecider(self.loaded, self.task, budget, self.batch_size)
