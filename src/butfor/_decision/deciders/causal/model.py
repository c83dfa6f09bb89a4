"""A local model with its tokenizer and its fluency model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from butfor._core.errors import InputError
from butfor._decision.deciders.causal.prefix_cache import NO_LIMIT, Network
from butfor._decision.deciders.causal.prompting import Prompting
from butfor._decision.deciders.causal.vocabulary import Vocabulary
from butfor._decision.deciders.task import Task
from butfor._models.local.causal import base_adapter, check_adapters, end_tokens, load_adapters
from butfor._models.local.loading import context_length, frozen, is_name, load_model, load_tokenizer

_COSTLY_WEIGHTS = 30_000_000
"""From this size on, a search spends a gradient to save itself some candidates."""


class CausalModel:
    def __init__(
        self,
        source: Any,
        task: Task,
        tokenizer: Any = None,
        adapter: Any = None,
        fluency_model: Any = None,
        fluency_adapter: Any = None,
        **placement: Any,
    ) -> None:
        module = load_model(source, **placement)
        if is_name(source):
            module, names = load_adapters(module, decision=adapter, fluency=fluency_adapter)
            adapter, fluency_adapter = names
        else:
            check_adapters(module, adapter, fluency_adapter)
            fluency_adapter = fluency_adapter or base_adapter(module)  # As in the paper.
        self.network = Network(module, adapter)
        self.tokenizer = load_tokenizer(source, tokenizer)
        self.prompting = Prompting(self.tokenizer, task)
        self.context_length = context_length(module) or NO_LIMIT
        self.device = self.network.device
        self.is_costly: bool = sum(w.numel() for w in module.parameters()) >= _COSTLY_WEIGHTS
        self.ends = end_tokens(module, self.tokenizer)
        self.fluency = self.network
        if fluency_model is not None:
            self.fluency = self._load_fluency(fluency_model, placement)
        elif fluency_adapter != adapter:
            self.fluency = Network(module, fluency_adapter)

    def reading_after(self, after: str) -> "CausalModel":
        """The same weights, with the label read after another text."""
        other, task = copy(self), self.prompting.task
        other.prompting = Prompting(
            self.tokenizer, Task(task.labels, task.prompt, after, task.rule)
        )
        return other

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """One explanation at a time, with gradients possible whatever mode the caller is in."""
        with frozen(self.network.module, self.fluency.module), torch.inference_mode(False):
            yield

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.tokenizer, min(self.network.rows, self.fluency.rows), self.device)

    @torch.no_grad()
    def embed(self, ids: Sequence[int] | Tensor) -> Tensor:
        """Through the model's own layer, which may scale its table."""
        found: Tensor = self.network.embedding(torch.as_tensor(ids, device=self.device).long())
        return found.detach().float()

    def _load_fluency(self, source: Any, placement: dict[str, Any]) -> Network:
        if is_name(source) and load_tokenizer(source).get_vocab() != self.tokenizer.get_vocab():
            raise InputError(f"The fluency model '{source}' must share the model's tokenizer.")
        network = Network(load_model(source, **placement))
        if network.rows < min(len(self.tokenizer), self.network.rows):
            raise InputError(
                "The fluency model has fewer tokens than the model. Share a tokenizer."
            )
        return network
