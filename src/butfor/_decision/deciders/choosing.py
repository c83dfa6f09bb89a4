"""Which kind of model the user gave, and what its labels are."""

from contextlib import suppress
from typing import Any

from butfor._core.errors import InputError, UnavailableError, require
from butfor._core.plain import plain
from butfor._core.validation import PositiveInt, validate
from butfor._decision.deciders.classifiers.labels import match_labels, outputs_of
from butfor._decision.deciders.classifiers.models import (
    BatchFunctionModel,
    ClassifierModel,
    EstimatorModel,
)
from butfor._decision.deciders.models import (
    DecisionModel,
    FunctionModel,
    HostedModel,
    LocalModel,
    is_local,
)
from butfor._decision.deciders.task import Task, listed_labels
from butfor._models.hosted.generator import HostedGenerator
from butfor._models.local.loading import is_name, loading

_CLASSIFIER = "ForSequenceClassification"


def decision_model(
    model: Any,
    labels: Any,
    wording: tuple[Any, Any, str],
    batch_size: int,
    max_new_tokens: int,
    *,
    batched: bool = False,
    hypothesis: str | None = None,
    **local: Any,
) -> DecisionModel:
    """`wording` is the prompt, `after` and the rule. `local` says how to load a local model."""
    sizes = (
        validate("batch_size", batch_size, PositiveInt),
        validate("max_new_tokens", max_new_tokens, PositiveInt),
    )
    given = {name: value for name, value in local.items() if value is not None}
    labels = None if labels is None else listed_labels(labels)
    zero_shot, window = hypothesis is not None, None
    if _is_pipeline(model):
        asked = getattr(model, "_preprocess_params", {})
        zero_shot |= model.task == "zero-shot-classification"
        labels = labels or asked.get("candidate_labels")
        hypothesis, window = hypothesis or asked.get("hypothesis_template"), asked.get("max_length")
        model, given = model.model, {"tokenizer": model.tokenizer, **given}
    if getattr(model, "__name__", "") in ("predict", "predict_proba"):
        owner: Any = getattr(model, "__self__", None)
        is_estimator = hasattr(owner, "classes_") and hasattr(owner, "get_params")
        # Its columns are in the order of its classes, whatever the order of the labels.
        if is_estimator and (not batched or _are_classes(labels, owner)):
            model, batched = owner, False
    if batched and (is_local(model) or isinstance(model, HostedGenerator) or not callable(model)):
        raise InputError("batched is for a function of a list of texts. Omit it.")
    if is_local(model) and (config := classifier_config(model, must_load=labels is None)):
        outputs = outputs_of(config, labels, zero_shot=zero_shot)
        task = _classifier_task(outputs.labels, wording)
        return ClassifierModel(model, task, *sizes, given, outputs, hypothesis, window)
    if zero_shot:
        raise InputError("hypothesis is for a Hugging Face model that is trained on NLI. Omit it.")
    if hasattr(model, "predict") and not callable(model):
        outputs = match_labels(labels, _classes(model))
        task = _classifier_task(outputs.labels, wording)
        return EstimatorModel(model, task, *sizes, given, outputs)
    return _kind(model, batched)(model, Task(labels, *wording), *sizes, given)


def classifier_config(model: Any, *, must_load: bool = False) -> Any:
    """The configuration of a sequence classifier, or None for any other local model.

    Unless it `must_load`, a name that cannot be loaded is reported on first use.
    """
    if not is_name(model):
        base = model.get_base_model() if hasattr(model, "get_base_model") else model
        kinds = [kind.__name__ for kind in type(base).__mro__]
        return base.config if any(kind.endswith(_CLASSIFIER) for kind in kinds) else None
    with suppress(*(() if must_load else (UnavailableError,))):
        auto = require("transformers", "llm").AutoConfig
        with loading(f"model '{model}'", model):
            config = auto.from_pretrained(model, trust_remote_code=False)
        if any(kind.endswith(_CLASSIFIER) for kind in config.architectures or ()):
            return config
    return None


def _kind(model: Any, batched: bool) -> type[DecisionModel]:
    if is_local(model):
        return LocalModel
    if isinstance(model, HostedGenerator):
        return HostedModel
    if callable(model):
        return BatchFunctionModel if batched else FunctionModel
    raise InputError(
        "model must be a Hugging Face name, model or pipeline, a scikit-learn pipeline, an "
        f"OpenAIGenerator, an AnthropicGenerator or a function, not {type(model).__name__}."
    )


def _is_pipeline(model: Any) -> bool:
    return any(kind.__module__ == "transformers.pipelines.base" for kind in type(model).__mro__)


def _classes(model: Any) -> list[Any]:
    classes = plain(getattr(model, "classes_", None))
    if classes is None:
        raise InputError(f"This {type(model).__name__} has no classes_. Give a fitted classifier.")
    if any(isinstance(label, list) for label in classes):
        raise InputError("This model has several outputs. Wrap one of them in a function.")
    return list(classes)


def _are_classes(labels: list[Any] | None, model: Any) -> bool:
    own = {str(label).casefold() for label in model.classes_}
    return all(str(label).casefold() in own for label in labels or ())


def _classifier_task(labels: list[Any], wording: tuple[Any, Any, str]) -> Task:
    task = Task(labels, *wording)
    if task.after or not isinstance(task.prompt, str):
        raise InputError("A classifier writes nothing, so it takes no after and no chat messages.")
    return task
