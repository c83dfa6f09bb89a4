"""What loading a causal model adds to loading any other: LoRA adapters, and its end tokens."""

import json
from pathlib import Path
from typing import Any

from butfor._core.errors import InputError, check_choice, require
from butfor._models.local.loading import is_name, loading

_BASE = "__base__"
"""peft's name for running with no adapter."""


def load_adapter(module: Any, name: str, source: Any) -> Any:
    """The model with one more adapter. This changes `module`, so it must not be the caller's."""
    peft = require("peft", "llm")
    with loading(f"adapter '{source}'", source):
        if not isinstance(module, peft.PeftModel):
            return peft.PeftModel.from_pretrained(module, str(source), adapter_name=name).eval()
        module.load_adapter(str(source), adapter_name=name)
    return module.eval()


def load_adapters(module: Any, **sources: Any) -> tuple[Any, list[str | None]]:
    """The model with the adapters that have a source, and the name that runs each, or the base."""
    if not any(sources.values()):
        return module, [None] * len(sources)
    for name, source in sources.items():
        module = load_adapter(module, name, source) if source else module
    return module, [name if source else _BASE for name, source in sources.items()]


def check_adapters(module: Any, *names: Any) -> None:
    """Refuse the names of adapters that the caller's own model does not hold."""
    for name in filter(None, names):
        if not hasattr(module, "get_base_model"):
            raise InputError(
                "Loading an adapter would change your model. Give the base model by name, or give "
                "a PeftModel and the names of its adapters."
            )
        check_choice("adapter", name, module.peft_config)


def base_adapter(module: Any) -> str | None:
    """The name that runs a `PeftModel`'s base alone, where peft can do that for one call."""
    if not hasattr(module, "get_base_model"):
        return None
    is_plain = all(c.peft_type == "LORA" and not c.use_dora for c in module.peft_config.values())
    is_merged = any(getattr(layer, "merged", False) for layer in module.modules())
    return _BASE if is_plain and not is_merged else None


def base_model_of(source: Any) -> str | None:
    """The name of the model under a LoRA adapter; None for anything else."""
    if not is_name(source):
        return None
    with loading(f"model '{source}'", source):
        config = require("transformers.utils", "llm").find_adapter_config_file(str(source))
        return config and str(json.loads(Path(config).read_bytes())["base_model_name_or_path"])


def special_tokens(tokenizer: Any) -> set[int]:
    """Chat markers are often special without having a role such as `eos_token`."""
    added = tokenizer.added_tokens_decoder
    return {*tokenizer.all_special_ids, *(i for i, token in added.items() if token.special)}


def end_tokens(module: Any, tokenizer: Any) -> set[int]:
    """The tokens at which the model stops writing."""
    ends = getattr(getattr(module, "generation_config", None), "eos_token_id", None)
    listed = ends if isinstance(ends, list) else [ends]
    # A small model built from a default configuration may name an ordinary token as its end.
    return {tokenizer.eos_token_id, *listed} & special_tokens(tokenizer)
