"""The embedding table, and the distances between its tokens."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from butfor._decision.deciders.causal.model import CausalModel

TINY = 1e-12
"""Keeps a division by a length finite where that length is zero."""
_MOST_KEPT = 512
"""The distances from one token take a whole vocabulary of floats, so only so many are kept."""


class EmbeddingTable:
    """Read anew for each explanation: the user may train the model between two."""

    def __init__(self, model: CausalModel) -> None:
        layer, size = model.network.embedding, model.vocabulary.size
        is_plain = type(layer) is torch.nn.Embedding
        rows = layer.weight.detach()[:size] if is_plain else model.embed(torch.arange(size))
        self.rows: Tensor = rows.float()
        if not self.rows.sum(1).isfinite().all():  # Only then is a copy worth its memory.
            self.rows = self.rows.nan_to_num(0.0, 0.0, 0.0)
        self.norms: Tensor = self.rows.norm(dim=1).clamp(min=TINY)
        self.scale = float(self.norms.square().median() / self.rows.shape[1]) ** 0.5
        """The root mean square of a typical embedding's entries."""
        self._distances: dict[int, Tensor] = {}

    def cosines(self, vectors: Tensor) -> Tensor:
        return normalize(vectors, dim=-1) @ self.rows.T / self.norms

    def distances(self, tokens: Sequence[int]) -> Tensor:
        """Eq. 5: the squared distance from each token to every other."""
        if len(self._distances) > _MOST_KEPT:
            self._distances.clear()
        if missing := [token for token in dict.fromkeys(tokens) if token not in self._distances]:
            squares = self.norms.square()
            found = squares[missing, None] + squares - 2 * self.rows[missing] @ self.rows.T
            self._distances |= dict(zip(missing, found.clamp(min=0), strict=True))
        return torch.stack([self._distances[token] for token in tokens])
