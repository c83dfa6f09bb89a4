"""Running a causal model on rows of tokens, without reading any shared prefix twice.

A row reuses its cached tokens as far as they agree with its new ones. The rest stay in the cache
but are masked out, so each row of a batch resumes at its own first difference. This one mechanism
gives the prefix cache, labels of several tokens, and the roll-back that draft-and-verify needs.
"""

import copy
import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache

from butfor._core.errors import InputError, ModelError, first_line
from butfor._core.spans import shared_length
from butfor._decision.budget import Budget

NO_LIMIT = 2**31
"""The length of a context or window that the configuration leaves open."""
# Masked tokens still take up room in an attention window, so the cache must stay within these.
_WINDOWS = ("max_position_embeddings", "sliding_window", "window_size", "attention_chunk_size")
_MASKABLE_LAYERS = {"DynamicLayer", "DynamicSlidingWindowLayer"}


class Network:
    """A causal model under one of its adapters, if it has any."""

    def __init__(self, module: Any, adapter: str | None = None) -> None:
        self.module, self.adapter = module, adapter
        base = module.get_base_model() if hasattr(module, "get_base_model") else module
        has_encoder = getattr(base.config, "is_encoder_decoder", False)
        if has_encoder or base.get_output_embeddings() is None:
            raise InputError(
                f"{type(base).__name__} is not a causal language model. Wrap it in a function from "
                "a text to {label: probability}."
            )
        self.embedding = base.get_input_embeddings()
        self.device = self.embedding.weight.device
        self.rows = len(self.embedding.weight)
        self._accepts = set(inspect.signature(base.forward).parameters)
        config = base.config.get_text_config()
        sizes = [getattr(config, name, None) or NO_LIMIT for name in _WINDOWS]
        rope = getattr(config, "rope_parameters", None) or {}
        is_long = rope.get("rope_type") == "longrope"
        self.rescaled_after = rope["original_max_position_embeddings"] if is_long else NO_LIMIT
        """A longer row changes how every position of its batch is encoded, the cached ones too."""
        self.window = min(size for size in [self.rescaled_after, *sizes] if isinstance(size, int))
        self.cache_argument = "cache" if "cache" in self._accepts else "past_key_values"
        """transformers renamed it within version 5."""
        self.can_cache = {"position_ids", self.cache_argument} <= self._accepts and all(
            type(layer).__name__ in _MASKABLE_LAYERS for layer in DynamicCache(config=config).layers
        )

    def run(self, columns: list[int], **inputs: Any) -> Tensor:
        """Logits at some columns. The output head, a large part of the work, skips the others."""
        rows = len(inputs["attention_mask"])
        chosen = torch.tensor(columns, device=self.device)
        if selects := "logits_to_keep" in self._accepts:
            inputs["logits_to_keep"] = chosen
        if self.adapter is not None:  # Unlike set_adapter, this leaves the caller's model alone.
            inputs["adapter_names"] = [self.adapter] * rows
        try:
            logits: Tensor = self.module(**inputs).logits
        except Exception as error:
            raise ModelError(f"The model raised {first_line(error)}") from error
        return logits if selects else logits[:, chosen]


class PrefixCache:
    """Rows of tokens that a network has read, with their keys and values."""

    def __init__(self, network: Network, budget: Budget) -> None:
        self.network, self.budget = network, budget
        self._forget(1)

    def _forget(self, count: int) -> None:
        self.rows: list[list[int]] = [[] for _ in range(count)]
        self._mask = torch.zeros(count, 0, dtype=torch.bool, device=self.network.device)
        self._past: Any = None

    def fork(self, count: int) -> "PrefixCache":
        """`count` copies of the only row. Reading them leaves this one as it is."""
        return self._derive(self.rows[:1] * count, lambda held: held.expand(count, *held.shape[1:]))

    def select(self, indices: list[int]) -> "PrefixCache":
        return self._derive([self.rows[i] for i in indices], lambda held: held[indices])

    def logits(
        self,
        rows: Sequence[Sequence[int]],
        wanted: Sequence[Sequence[int]],
        inputs: Tensor | None = None,
    ) -> list[Tensor]:
        """For each row, the logits that follow each of its wanted positions, which ascend.

        `inputs` replaces the embeddings of the last tokens of a single row, for gradients.
        """
        if min(map(len, rows)) <= self.network.rescaled_after < max(map(len, rows)):
            self._forget(len(rows))
            alone = zip(rows, wanted, strict=True)
            return [PrefixCache(self.network, self.budget).logits([r], [w])[0] for r, w in alone]
        stop = len(rows[0]) - len(inputs) if inputs is not None else None
        starts = [
            min(shared_length(held[:stop], row), positions[0])
            for held, row, positions in zip(self.rows, rows, wanted, strict=True)
        ]
        cached = self._rewind(rows, starts)
        if self._past is None:
            starts = [0] * len(rows)
        length = max(len(row) - start for row, start in zip(rows, starts, strict=True))
        # With a cache, padding goes first so that the rows' ends line up; without one it goes
        # last, which suits models that take no positions.
        shifts = [length - len(row) if cached else 0 for row in rows]
        batch = self._batch(rows, starts, shifts, length, cached)
        if inputs is not None:
            before = self.network.embedding(batch.pop("input_ids")[0, : length - len(inputs)])
            batch["inputs_embeds"] = torch.cat([before, inputs.to(before.dtype)])[None]
        places = [[p + shift for p in ps] for ps, shift in zip(wanted, shifts, strict=True)]
        columns = sorted({column for row in places for column in row})
        self.budget.record_call(length * len(rows))
        with torch.set_grad_enabled(inputs is not None):
            logits = self.network.run(columns, **batch)
            index = {column: i for i, column in enumerate(columns)}
            found = [logits[row, [index[c] for c in cs]].float() for row, cs in enumerate(places)]
        if cached:
            self.rows, self._mask = [list(row) for row in rows], batch["attention_mask"].bool()
        return found

    def _rewind(self, rows: Sequence[Sequence[int]], starts: list[int]) -> bool:
        """Mask all but each row's first `start` tokens, and say whether a cache can be used."""
        limit = torch.tensor(starts, device=self._mask.device)[:, None]
        self._mask = self._mask & (self._mask.cumsum(1) <= limit)
        used = self._mask.any(0).nonzero()
        width = int(used[-1]) + 1 if len(used) else 0
        longest = max(len(row) - start for row, start in zip(rows, starts, strict=True))
        if width and width + longest <= self.network.window:
            self._mask = self._mask[:, :width]
            self._past = _mapped(self._past, lambda held: held[:, :, :width])
            return True
        self._forget(len(rows))
        return self.network.can_cache and max(map(len, rows)) <= self.network.window

    def _batch(
        self,
        rows: Sequence[Sequence[int]],
        starts: list[int],
        shifts: list[int],
        length: int,
        cached: bool,
    ) -> dict[str, Any]:
        ids, real = [], []
        for row, start, shift in zip(rows, starts, shifts, strict=True):
            left, new = start + shift, list(row[start:])
            right = length - left - len(new)
            ids.append([new[0]] * left + new + [new[0]] * right)  # Masked, so any token can pad.
            real.append([False] * left + [True] * len(new) + [False] * right)
        device = self.network.device
        mask = torch.cat([self._mask, torch.tensor(real, device=device)], dim=1).long()
        batch: dict[str, Any] = {
            "input_ids": torch.tensor(ids, device=device),
            "attention_mask": mask,
            "use_cache": cached,
        }
        if cached:
            if self._past is None:
                self._past = DynamicCache()
            batch[self.network.cache_argument] = self._past
            batch["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)[:, -length:]
        return batch

    def _derive(self, rows: list[list[int]], change: Any) -> "PrefixCache":
        other = copy.copy(self)
        other.rows, other._mask, other._past = rows, change(self._mask), _mapped(self._past, change)
        return other


def _mapped(cache: Any, change: Any) -> Any:
    """A cache of views. Layers grow by making new tensors, so the old cache is never written to."""
    if cache is None:
        return None
    cache = copy.copy(cache)
    cache.layers = [copy.copy(layer) for layer in cache.layers]
    for layer in cache.layers:
        if layer.get_seq_length():
            layer.keys, layer.values = change(layer.keys), change(layer.values)
    return cache
