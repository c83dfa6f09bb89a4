"""A local model with its tokenizer, adapters and fluency model, loaded on first use."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from butfor._core.errors import InputError, check_choice, require
from butfor._decision.deciders.backends import Setup
from butfor._decision.deciders.base import Question
from butfor._decision.deciders.causal.prompting import Prompting
from butfor._decision.deciders.causal.reader import Network
from butfor._decision.deciders.causal.vocabulary import Vocabulary
from butfor._models.local.loading import (
    context_length,
    frozen,
    is_name,
    load_model,
    load_tokenizer,
    loading,
)

_LOCK = threading.RLock()
"""Threads would restore each other's flags, and peft picks adapters by hooks on the model."""
_BASE = "__base__"
"""peft's name for running with no adapter."""
_COSTLY = 30_000_000
"""From this many weights on, a search spends a gradient to save itself some candidates."""


class LocalModel:
    def __init__(self, setup: Setup, question: Question) -> None:
        self._setup = setup
        self.batch_size, self.max_new_tokens = setup.batch_size, setup.max_new_tokens
        self.module, adapter, self._fluency_adapter = _with_adapters(self._load(setup.model), setup)
        self.network = Network(self.module, adapter)
        self.tokenizer = load_tokenizer(setup.model, setup.tokenizer)
        self.prompting = Prompting(self.tokenizer, question)
        self.context_length = context_length(self.module) or 2**31
        self.device = self.network.device
        self.width: int = self.network.embedding.weight.shape[1]
        self.is_costly: bool = sum(w.numel() for w in self.module.parameters()) >= _COSTLY
        ends = getattr(getattr(self.module, "generation_config", None), "eos_token_id", None)
        listed = ends if isinstance(ends, list) else [ends]
        special = set(self.tokenizer.all_special_ids)
        # A small model built from a default configuration may name an ordinary token as its end.
        self.ends: set[int] = {self.tokenizer.eos_token_id, *listed} & (special | self._added())
        self.fluency = self._load_fluency()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """One explanation at a time, with gradients possible whatever mode the caller is in."""
        with _LOCK, frozen(self.module, self.fluency.module), torch.inference_mode(False):
            yield

    @cached_property
    def vocabulary(self) -> Vocabulary:
        rows = min(len(network.embedding.weight) for network in (self.network, self.fluency))
        return Vocabulary(self.tokenizer, rows, self.device)

    def embed(self, ids: Sequence[int] | Tensor) -> Tensor:
        """Through the model's own layer, which may scale its table."""
        with torch.no_grad():
            found: Tensor = self.network.embedding(
                torch.as_tensor(ids, dtype=torch.long, device=self.device)
            )
        return found.detach().float()

    def _added(self) -> set[int]:
        return {i for i, token in self.tokenizer.added_tokens_decoder.items() if token.special}

    def _load(self, model: Any) -> Any:
        return load_model(model, device=self._setup.device, dtype=self._setup.dtype)

    def _load_fluency(self) -> Network:
        given = self._setup.fluency_model
        if given is None:
            same = self._fluency_adapter == self.network.adapter
            return self.network if same else Network(self.module, self._fluency_adapter)
        if is_name(given) and load_tokenizer(given).get_vocab() != self.tokenizer.get_vocab():
            raise InputError(f"The fluency model '{given}' must share the model's tokenizer.")
        network = Network(self._load(given))
        if len(network.embedding.weight) < min(
            len(self.tokenizer), len(self.network.embedding.weight)
        ):
            raise InputError(
                "The fluency model has fewer tokens than the model. Share a tokenizer."
            )
        return network


def _with_adapters(module: Any, setup: Setup) -> tuple[Any, str | None, str | None]:
    """The model, and the adapters that decide and that judge fluency, by their names in it."""
    wanted = {"decision": setup.adapter, "fluency": setup.fluency_adapter}
    if is_name(setup.model):
        if not any(wanted.values()):
            return module, None, None
        for role, source in wanted.items():
            module = _load_adapter(module, role, source) if source else module
        decision, fluency = (role if source else _BASE for role, source in wanted.items())
        return module.eval(), decision, fluency
    if not hasattr(module, "get_base_model"):
        if any(wanted.values()):
            raise InputError(
                "Loading an adapter would change your model. Give the base model by name, or give "
                "a PeftModel and the names of its adapters."
            )
        return module, None, None
    for name in filter(None, wanted.values()):
        check_choice("adapter", name, module.peft_config)
    is_lora = all(config.peft_type == "LORA" for config in module.peft_config.values())
    is_merged = any(getattr(layer, "merged", False) for layer in module.modules())
    uses_dora = any(getattr(config, "use_dora", False) for config in module.peft_config.values())
    # As in the paper, fluency is by default the base's, where peft can run the base by itself.
    base = _BASE if is_lora and not is_merged and not uses_dora else None
    return module, setup.adapter, setup.fluency_adapter or base


def _load_adapter(module: Any, role: str, source: str | Path) -> Any:
    peft = require("peft", "llm")
    with loading(f"adapter '{source}'", source):
        if not isinstance(module, peft.PeftModel):
            return peft.PeftModel.from_pretrained(module, str(source), adapter_name=role)
        module.load_adapter(str(source), adapter_name=role)
    return module
