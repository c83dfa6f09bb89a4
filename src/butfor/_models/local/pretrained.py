"""A Hugging Face model that loads on first use, and travels to workers by name where it can."""

from functools import cached_property
from typing import Any

from butfor._core.errors import InputError, require
from butfor._models.local.loading import (
    is_name,
    load_model,
    load_tokenizer,
    loading,
    weights_fingerprint,
)


class Pretrained:
    """`auto_class=None` picks the class that generates text, whatever the architecture."""

    def __init__(
        self, source: Any, tokenizer: Any, auto_class: str | None, device: str | None, dtype: Any
    ) -> None:
        if not is_name(source) and not hasattr(source, "config"):
            raise InputError(
                "The model must be a Hugging Face name, folder or model object, "
                f"not a {type(source).__name__}."
            )
        known_as = source if is_name(source) else getattr(source, "name_or_path", "")
        self.name = str(known_as or type(source).__name__)
        self._source, self._tokenizer_source = source, tokenizer
        self._auto_class, self._device, self._dtype = auto_class, device, dtype
        self._before_packing: str | None = None

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        """The model and its tokenizer."""
        source, auto_class = self._source, self._auto_class or self._generative_class()
        model = load_model(source, auto_class=auto_class, device=self._device, dtype=self._dtype)
        if self._auto_class is None and is_name(source):
            from butfor._models.local.sampling import packing

            if packing.can_pack(model):
                self._before_packing = weights_fingerprint(model)
                packing.pack(model)
        return model, load_tokenizer(source, self._tokenizer_source)

    def fingerprint(self) -> str:
        """Of the weights as they were saved, or of the caller's own as they are now."""
        model, _ = self.loaded
        return self._before_packing or weights_fingerprint(model)

    def _generative_class(self) -> str:
        if is_name(self._source):
            with loading(f"model '{self._source}'", self._source):
                auto = require("transformers", "llm").AutoConfig
                if auto.from_pretrained(self._source, trust_remote_code=False).is_encoder_decoder:
                    return "AutoModelForSeq2SeqLM"
        return "AutoModelForCausalLM"

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "loaded"}
