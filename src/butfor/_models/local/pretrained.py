"""A Hugging Face model that loads on first use, and travels to workers by name where it can."""

from typing import Any

from butfor._core.errors import InputError, require
from butfor._models.local import loading as huggingface


class Pretrained:
    """`auto_class=None` picks the class that generates text, whatever the architecture."""

    def __init__(
        self, source: Any, tokenizer: Any, auto_class: str | None, device: str | None, dtype: Any
    ) -> None:
        if not huggingface.is_name(source) and not hasattr(source, "config"):
            raise InputError(
                "The model must be a Hugging Face name, folder or model object, "
                f"not a {type(source).__name__}."
            )
        self._source, self._tokenizer_source = source, tokenizer
        self._auto_class, self._device, self._dtype = auto_class, device, dtype
        self._loaded: tuple[Any, Any] | None = None

    @property
    def name(self) -> str:
        if huggingface.is_name(self._source):
            return str(self._source)
        return str(getattr(self._source, "name_or_path", "") or type(self._source).__name__)

    @property
    def model(self) -> Any:
        return self._load()[0]

    @property
    def tokenizer(self) -> Any:
        return self._load()[1]

    def fingerprint(self) -> str:
        return huggingface.weights_fingerprint(self.model)

    def _load(self) -> tuple[Any, Any]:
        if self._loaded is None:
            model = huggingface.load_model(
                self._source,
                auto_class=self._auto_class or self._generative_class(),
                device=self._device,
                dtype=self._dtype,
            )
            self._loaded = model, huggingface.load_tokenizer(self._source, self._tokenizer_source)
        return self._loaded

    def _generative_class(self) -> str:
        if huggingface.is_name(self._source):
            with huggingface.loading(f"model '{self._source}'", self._source):
                auto = require("transformers", "llm").AutoConfig
                if auto.from_pretrained(self._source, trust_remote_code=False).is_encoder_decoder:
                    return "AutoModelForSeq2SeqLM"
        return "AutoModelForCausalLM"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loaded": None}
