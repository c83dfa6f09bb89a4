"""Fast sampling: a whole batch is one tree of tokens, so nothing is padded or computed twice.

Prompts that begin alike share their first nodes, the samples of one prompt share all of it, and
samples stay merged for as long as they pick the same tokens. The model sees the nodes as a single
sequence, with an attention mask that lets each node see only its ancestors.
"""

import inspect
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import log_softmax
from transformers.cache_utils import Cache, DynamicLayer

from butfor._core.spans import shared_length
from butfor._models.local.sampling.decoding import Decoding, TokenIds, penalised, pick
from butfor._models.local.sampling.shortcuts import Shortcuts

# Each of these takes its positions and its mask as given; a test compares each with `generate`.
ARCHITECTURES = frozenset(
    {"gemma", "gpt2", "gpt_neox", "granite", "llama", "mistral", "olmo", "olmo2", "phi", "phi3"}
    | {"qwen2", "qwen3", "smollm3"}
)
_PREFILL_CHUNK = 256
"""Prompts are read so many tokens at a time, which bounds the attention mask's memory."""


def supports(model: Any, length: int) -> bool:
    """Whether a tree gives this model's exact logits for sequences of up to `length` tokens."""
    config = model.config
    rope = getattr(config, "rope_parameters", None) or {}
    adapters = getattr(model, "peft_config", {}).values()
    return (
        config.model_type in ARCHITECTURES
        and config._attn_implementation in ("sdpa", "eager")
        and length <= (getattr(config, "sliding_window", None) or length)
        # These two rescale positions by the longest sequence in the batch.
        and rope.get("rope_type") not in ("dynamic", "longrope")
        and not any(adapter.is_prompt_learning for adapter in adapters)
    )


class _Layer(DynamicLayer):  # type: ignore[misc]
    """A cache layer that writes in place. The library's own copies itself at every step."""

    def __init__(self) -> None:
        super().__init__()
        self.length = 0
        self.capacity = 0
        self._stores: list[torch.Tensor] = []

    def update(self, keys: Any, values: Any, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
        if not self._stores or self._stores[0].shape[2] < self.capacity:
            grown = [x.new_empty(1, x.shape[1], self.capacity, x.shape[3]) for x in (keys, values)]
            for new, old in zip(grown, self._stores, strict=False):
                new[:, :, : self.length] = old[:, :, : self.length]
            self._stores = grown
        start, self.length = self.length, self.length + keys.shape[2]
        for store, states in zip(self._stores, (keys, values), strict=True):
            store[:, :, start : self.length] = states
        return self._stores[0][:, :, : self.length], self._stores[1][:, :, : self.length]

    def get_seq_length(self) -> int:
        return self.length


@dataclass
class _TreePath:
    """A path from the root, and the samples that have followed it so far."""

    tokens: TokenIds
    nodes: NDArray[np.intp]
    samples: list[int]


class TokenTree:
    """Samples from one model. The first prompt of a batch stays cached for the next batch."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._layers = [_Layer() for _ in range(model.config.num_hidden_layers)]
        # transformers is renaming this argument, and an adapter's `forward` hides its name.
        base = model.get_base_model() if hasattr(model, "get_base_model") else model
        renamed = "cache" in inspect.signature(type(base).forward).parameters
        self._cache = {"cache" if renamed else "past_key_values": Cache(layers=self._layers)}
        self._trunk: TokenIds = ()

    def sample(
        self, prompts: Sequence[TokenIds], seeds: Sequence[int], decoding: Decoding
    ) -> list[TokenIds]:
        """The new tokens for each prompt, without the end token."""
        uniforms = [decoding.uniforms(seed) for seed in seeds]
        outputs: list[TokenIds] = [() for _ in prompts]
        branches, logits = self._prefill(prompts, len(prompts) * decoding.max_new_tokens)
        for step in range(decoding.max_new_tokens):
            first_free, children = self._layers[0].length, list[_TreePath]()
            for branch, row in zip(branches, logits, strict=True):
                for token, samples in _fork(branch, row, decoding, uniforms, step).items():
                    nodes = np.append(branch.nodes, first_free + len(children))
                    children.append(_TreePath((*branch.tokens, token), nodes, samples))
                    for sample in samples:
                        outputs[sample] += (token,)
            if not children or step + 1 == decoding.max_new_tokens:
                break
            branches = children
            logits = self._forward([(b, len(b.tokens) - 1) for b in branches])
        return outputs

    def log_likelihoods(self, prompts: Sequence[TokenIds], answer: TokenIds) -> list[float]:
        """Of one answer after each prompt."""
        branches, logits = self._prefill(prompts, len(prompts) * len(answer))
        totals = np.zeros(len(prompts))
        for branch, value in zip(branches, log_softmax(logits, axis=1)[:, answer[0]], strict=True):
            totals[branch.samples] += value
        first_free, pending = self._layers[0].length, list[tuple[_TreePath, int]]()
        for branch in branches:
            nodes = np.append(branch.nodes, first_free + len(pending) + np.arange(len(answer) - 1))
            for size in range(1, len(answer)):
                path = _TreePath(branch.tokens + answer[:size], nodes, branch.samples)
                pending.append((path, answer[size]))
        for start in range(0, len(pending), _PREFILL_CHUNK):
            chunk = pending[start : start + _PREFILL_CHUNK]
            logits = self._forward([(path, len(path.tokens) - 1) for path, _ in chunk])
            for (path, token), row in zip(chunk, logits, strict=True):
                totals[path.samples] += log_softmax(row)[token]
        return list(map(float, totals))

    def _prefill(
        self, prompts: Sequence[TokenIds], room: int
    ) -> tuple[list[_TreePath], NDArray[np.float32]]:
        """One branch for each distinct prompt, and the logits at its tip."""
        samples = defaultdict(list)
        for sample, prompt in enumerate(prompts):
            samples[prompt].append(sample)
        ordered = sorted(samples, key=lambda prompt: -shared_length(prompt, self._trunk))
        cached = min(shared_length(ordered[0], self._trunk), len(ordered[0]) - 1)
        known = [_TreePath(self._trunk[:cached], np.arange(cached), [])]
        pending: list[tuple[_TreePath, int]] = []
        for prompt in ordered:
            nearest = max(known, key=lambda branch: shared_length(branch.tokens, prompt))
            # The last token is always computed, because its logits are needed.
            shared = min(shared_length(nearest.tokens, prompt), len(prompt) - 1)
            fresh = cached + len(pending) + np.arange(len(prompt) - shared)
            known.append(
                _TreePath(prompt, np.append(nearest.nodes[:shared], fresh), samples[prompt])
            )
            pending += [(known[-1], position) for position in range(shared, len(prompt))]
        for layer in self._layers:
            layer.length, layer.capacity = cached, cached + len(pending) + room
        starts = range(0, len(pending), _PREFILL_CHUNK)
        self._trunk = ()  # An error below must not leave a trunk that was half overwritten.
        logits = np.concatenate([self._forward(pending[i : i + _PREFILL_CHUNK]) for i in starts])
        self._trunk = ordered[0]
        return known[1:], logits

    def _forward(self, nodes: Sequence[tuple[_TreePath, int]]) -> NDArray[np.float32]:
        """Append these positions of their branches to the cache. Returns the logits of the tips."""
        visible = np.zeros((len(nodes), self._layers[0].length + len(nodes)), dtype=bool)
        for row, (branch, position) in zip(visible, nodes, strict=True):
            row[branch.nodes[: position + 1]] = True
        tips = [i for i, (branch, at) in enumerate(nodes) if at == len(branch.tokens) - 1]
        device, dtype = self._model.device, self._model.dtype
        mask = torch.zeros(visible.shape, dtype=dtype, device=device)
        mask.masked_fill_(torch.from_numpy(~visible).to(device), torch.finfo(dtype).min)
        mask = mask[None, None]
        with Shortcuts(mask, visible) if device.type == "cpu" else nullcontext():
            logits = self._model(
                input_ids=torch.tensor([[b.tokens[at] for b, at in nodes]], device=device),
                position_ids=torch.tensor([[at for _, at in nodes]], device=device),
                attention_mask=mask,
                use_cache=True,
                logits_to_keep=torch.tensor(tips, dtype=torch.long, device=device),
                **self._cache,
            ).logits
        return np.asarray(logits[0].float().cpu().numpy())


def _fork(
    branch: _TreePath,
    logits: NDArray[np.float32],
    decoding: Decoding,
    uniforms: Sequence[NDArray[np.float64]],
    step: int,
) -> dict[int, list[int]]:
    """The branch's samples by the token that each picks next, less those that end here."""
    if decoding.repetition_penalty != 1:
        logits = penalised(logits, branch.tokens, decoding.repetition_penalty)
    tokens = pick(logits, decoding, [uniforms[sample][step] for sample in branch.samples])
    forks = defaultdict(list)
    for sample, token in zip(branch.samples, tokens, strict=True):
        if token not in decoding.end_tokens:
            forks[token].append(sample)
    return forks
