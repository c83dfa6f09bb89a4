"""Draws in batches that fit in memory, each through a token tree or else through `generate`."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch

from butfor._core.spans import shared_length
from butfor._models.local.sampling import fallback, token_tree
from butfor._models.local.sampling.decoding import EncodedDraw, TokenIds

_TREE_NODES = 4096
"""Every node of a token tree is masked against every other, so a larger tree wastes attention."""
_FEWEST_DRAWS = 16
"""So many draws of one prompt stay together, however long: matrix products need that many rows."""


class Batcher:
    """Lasts for one run, since its tree keeps a prompt's keys and values for the next batch."""

    def __init__(self, model: Any, tokenizer: Any, batch_size: int) -> None:
        self._model, self._tokenizer, self._batch_size = model, tokenizer, batch_size
        self._tree: token_tree.TokenTree | None = None

    def batches(self, draws: Iterable[EncodedDraw]) -> Iterator[list[EncodedDraw]]:
        """Draws that can run together: the same decoding, and for `generate` the same length."""
        groups: dict[object, list[EncodedDraw]] = {}
        for draw in draws:
            length = None if self._uses_tree(draw) else len(draw.tokens)
            groups.setdefault((draw.decoding, length), []).append(draw)
        for group in groups.values():
            batch: list[EncodedDraw] = []
            for draw in group:
                if batch and not self._has_room(batch, draw):
                    yield batch
                    batch = []
                batch.append(draw)
            yield batch

    def generate(self, batch: list[EncodedDraw]) -> list[TokenIds]:
        """The new tokens of each draw."""
        arguments = [d.tokens for d in batch], [d.seed for d in batch], batch[0].decoding
        with torch.no_grad():
            if not self._uses_tree(batch[0]):
                return fallback.sample(self._model, self._tokenizer, *arguments)
            self._tree = self._tree or token_tree.TokenTree(self._model)
            return self._tree.sample(*arguments)

    def _uses_tree(self, draw: EncodedDraw) -> bool:
        fits = token_tree.supports(self._model, len(draw.tokens) + draw.decoding.max_new_tokens)
        return fits and not fallback.is_needed(self._model.generation_config)

    def _has_room(self, batch: list[EncodedDraw], draw: EncodedDraw) -> bool:
        if len(batch) >= self._batch_size:
            return False
        if draw.tokens is batch[-1].tokens and len(batch) < _FEWEST_DRAWS:
            return True
        prompts = {other.tokens for other in (*batch, draw)}
        branching = sum(len(tokens) - shared_length(tokens, batch[0].tokens) for tokens in prompts)
        written = max(0, len(batch) + 1 - _FEWEST_DRAWS) * draw.decoding.max_new_tokens
        return branching + written <= _TREE_NODES
