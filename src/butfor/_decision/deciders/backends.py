"""How the user asked for the model to be reached and run. Holds nothing that it loaded itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from butfor._batch import object_fingerprint
from butfor._core.errors import InputError, require
from butfor._core.plain import name_of
from butfor._core.seeds import fingerprint
from butfor._core.validation import (
    PositiveInt,
    validate,
)
from butfor._models.hosted.generator import OpenAIGenerator, hosted_backend
from butfor._models.local.loading import is_name, weights_fingerprint

_WEIGHTS = ("model", "adapter", "fluency_model", "fluency_adapter")
_LOCAL_ONLY = ("tokenizer", *_WEIGHTS[1:], "device", "dtype")


@dataclass(frozen=True)
class Setup:
    model: Any
    tokenizer: Any
    adapter: Any
    fluency_model: Any
    fluency_adapter: Any
    device: str | None
    dtype: Any
    batch_size: int
    max_new_tokens: int

    def __post_init__(self) -> None:
        validate("batch_size", self.batch_size, PositiveInt)
        validate("max_new_tokens", self.max_new_tokens, PositiveInt)
        if self.kind == "function" and not callable(self.model):
            raise InputError(
                "model must be a Hugging Face name or model, an OpenAIGenerator or a function, "
                f"not {type(self.model).__name__}."
            )
        for name in _LOCAL_ONLY if self.kind != "local" else ():
            if getattr(self, name) is not None:
                raise InputError(f"{name} is for local models, not a {self.kind}. Omit it.")
        if self.fluency_model is not None and self.fluency_adapter is not None:
            raise InputError("Give a fluency_model or a fluency_adapter, not both.")
        if self.fluency_model is not None and not _is_local(self.fluency_model):
            raise InputError("fluency_model must be a Hugging Face name, folder or model.")

    @property
    def kind(self) -> Literal["local", "hosted model", "function"]:
        if _is_local(self.model):
            return "local"
        return "hosted model" if isinstance(self.model, OpenAIGenerator) else "function"

    def require_torch(self) -> None:
        require("torch", "llm")
        require("transformers", "llm")

    def describe(self) -> dict[str, Any]:
        """What affects the answers, for a result's settings."""
        if self.kind == "hosted model":
            return {**hosted_backend(self.model).settings, "max_new_tokens": self.max_new_tokens}
        if self.kind == "function":
            return {"model": name_of(self.model)}
        named = {
            name: _name(part) for name in _WEIGHTS if (part := getattr(self, name)) is not None
        }
        precision = {"dtype": str(self.dtype)} if self.dtype else {}
        return {**named, **precision, "max_new_tokens": self.max_new_tokens}

    def fingerprints(self) -> dict[str, str]:
        if self.kind != "local":
            return {"model": object_fingerprint(self.model)}
        return {"model": fingerprint([_weights(getattr(self, name)) for name in _WEIGHTS])}


def _is_local(model: Any) -> bool:
    return is_name(model) or hasattr(model, "get_input_embeddings")


def _name(part: Any) -> str:
    return str(part) if is_name(part) else getattr(part, "name_or_path", "") or name_of(part)


def _weights(part: Any) -> Any:
    """A folder is known by samples of its weight files, which spares loading it."""
    if not is_name(part):
        return None if part is None else weights_fingerprint(part)
    samples = []
    for path in sorted(Path(part).glob("*.safetensors")) + sorted(Path(part).glob("*model*.bin")):
        with path.open("rb") as stream:
            for eighth in range(1, 8):
                stream.seek(path.stat().st_size * eighth // 8)
                samples.append(stream.read(4096))
    return samples
