"""The kinds of model. Each says what it can do, how a run recognises it, and who asks it.

A model lives as long as its explainer and travels to workers; a decider serves one explanation.
A new kind of model is a class here, a decider, and a branch in `choosing.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from butfor._core.errors import InputError, require
from butfor._core.plain import name_of
from butfor._core.seeds import fingerprint
from butfor._decision.budget import Budget
from butfor._decision.deciders.base import Decider
from butfor._decision.deciders.function import FunctionDecider
from butfor._decision.deciders.hosted import HostedDecider, output_limit
from butfor._decision.deciders.task import Task
from butfor._models.hosted.generator import hosted_backend
from butfor._models.local.loading import is_name, weights_fingerprint

if TYPE_CHECKING:
    from butfor._decision.deciders.causal.model import CausalModel

_WEIGHTS = ("model", "adapter", "fluency_model", "fluency_adapter")
_TOKENS_A_LABEL = 3
_FILE_PARTS, _BYTES_A_PART = 8, 4096
"""How a weights file is sampled. Stored runs hold the hash of these samples, so they must stay."""


@dataclass
class DecisionModel(ABC):
    name: ClassVar[str]
    has_gradients: ClassVar[bool] = False
    """Whether it is a causal model, on which the searches of `gradient/` can run."""
    takes_pairs: ClassVar[bool] = False
    is_opaque: ClassVar[bool] = False
    """Whether nothing but its decisions can tell it from another model."""

    source: Any
    task: Task
    batch_size: int
    max_new_tokens: int
    loading: dict[str, Any]
    """Those of the arguments for loading a local model that the user gave."""

    def __post_init__(self) -> None:
        for argument in self.loading:
            raise InputError(f"{argument} is for local models, not a {self.name}. Omit it.")

    @property
    def is_costly(self) -> bool:
        """Whether a search should try few candidates, even at the price of a larger answer."""
        return False

    def why_no_gradients(self) -> str:
        return f"a {self.name} gives none"

    def settings(self) -> dict[str, Any]:
        """What affects the answers, for a result's settings."""
        return {"model": name_of(self.source)}

    def fingerprints(self) -> dict[str, str]:
        """Hashes by which a stopped run recognises the model. Nothing can stand for a function."""
        return {}

    def tokens(self, text: str) -> tuple[tuple[int, int], tuple[int, int]]:
        """The most and the likely tokens that one paid decision reads and writes."""
        return (0, 0), (0, 0)

    @abstractmethod
    def open(self, budget: Budget) -> AbstractContextManager[Decider]:
        """The decider of one explanation."""


class FunctionModel(DecisionModel):
    name = "function"
    takes_pairs = is_opaque = True

    def open(self, budget: Budget) -> AbstractContextManager[Decider]:
        return nullcontext(FunctionDecider(self.source, self.task, budget, self.batch_size))


class HostedModel(DecisionModel):
    name = "hosted model"
    is_costly = True

    def settings(self) -> dict[str, Any]:
        return {**hosted_backend(self.source).settings, "max_new_tokens": self.max_new_tokens}

    def fingerprints(self) -> dict[str, str]:
        return {"model's address": fingerprint(hosted_backend(self.source).identity())}

    def tokens(self, text: str) -> tuple[tuple[int, int], tuple[int, int]]:
        backend, prompt = hosted_backend(self.source), self.task.fill(text)
        limit = output_limit(backend, self.max_new_tokens)
        written = limit // 2 if self.task.after else min(limit, _TOKENS_A_LABEL)
        most, likely = backend.most_tokens(prompt)[0], backend.likely_input_tokens(prompt)
        return (most, limit), (likely, written)

    def open(self, budget: Budget) -> AbstractContextManager[Decider]:
        backend = hosted_backend(self.source)
        return nullcontext(HostedDecider(backend, self.task, budget, self.max_new_tokens))


class LocalModel(DecisionModel):
    name = "local model"
    has_gradients = True

    def __post_init__(self) -> None:
        if "fluency_model" in self.loading and "fluency_adapter" in self.loading:
            raise InputError("Give a fluency_model or a fluency_adapter, not both.")
        if "fluency_model" in self.loading and not is_local(self.loading["fluency_model"]):
            raise InputError("fluency_model must be a Hugging Face name, folder or model.")
        given = {"model": self.source, **self.loading}
        self._weights = {name: given[name] for name in _WEIGHTS if name in given}

    def __getstate__(self) -> dict[str, Any]:
        """A worker loads a named model for itself."""
        return {name: value for name, value in vars(self).items() if name != "loaded"}

    @cached_property
    def loaded(self) -> "CausalModel":
        require("torch", "llm")
        require("transformers", "llm")
        from butfor._decision.deciders.causal.model import CausalModel

        return CausalModel(self.source, self.task, **self.loading)

    @property
    def is_costly(self) -> bool:
        return self.loaded.is_costly

    def settings(self) -> dict[str, Any]:
        named = {name: model_name(part) for name, part in self._weights.items()}
        precision = {"dtype": str(dtype)} if (dtype := self.loading.get("dtype")) else {}
        return {**named, **precision, "max_new_tokens": self.max_new_tokens}

    def fingerprints(self) -> dict[str, str]:
        return {
            "model": fingerprint([sampled_weights(self._weights.get(name)) for name in _WEIGHTS])
        }

    @contextmanager
    def open(self, budget: Budget) -> Iterator[Decider]:
        with self.loaded.in_use():
            from butfor._decision.deciders.causal.decider import CausalDecider

            yield CausalDecider(self.loaded, budget, self.batch_size, self.max_new_tokens)


def is_local(model: Any) -> bool:
    return is_name(model) or hasattr(model, "get_input_embeddings")


def model_name(part: Any) -> str:
    return str(part) if is_name(part) else getattr(part, "name_or_path", "") or name_of(part)


def sampled_weights(part: Any) -> Any:
    """A folder is known by samples of its weight files, which spares loading it."""
    if not is_name(part):
        return None if part is None else weights_fingerprint(part)
    samples = []
    for path in sorted(Path(part).glob("*.safetensors")) + sorted(Path(part).glob("*model*.bin")):
        with path.open("rb") as stream:
            for index in range(1, _FILE_PARTS):
                stream.seek(path.stat().st_size * index // _FILE_PARTS)
                samples.append(stream.read(_BYTES_A_PART))
    return samples
