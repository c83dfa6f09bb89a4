"""Biased decoding (Eq. 5-7): the fluency model rewrites the editable tokens, led by a guide."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from butfor._core.spans import shared_length
from butfor._decision.deciders.causal.fluency import Fluency
from butfor._decision.gradient.embeddings import EmbeddingTable
from butfor._decision.gradient.positions import Positions

LogitBias = Callable[[Tensor, slice], Tensor]
"""From the fluency model's logits at some of the editable places, to the scores that choose."""


def logit_bias(
    table: EmbeddingTable,
    allowed: Tensor,
    guides: Sequence[tuple[float, Sequence[int]]],
    logit_weight: float,
) -> LogitBias:
    """Eq. 5-7: the logits, less a weighted distance from each sequence of tokens in `guides`."""
    penalty = torch.zeros(allowed.shape, device=allowed.device)
    for weight, tokens in guides:
        if weight:
            distances = table.distances(tokens)
            penalty += weight * distances / distances.norm(dim=-1, keepdim=True)

    def bias(logits: Tensor, places: slice) -> Tensor:
        logits = logits[:, : allowed.shape[1]].nan_to_num(0.0, 0.0, 0.0)
        scores: Tensor = logit_weight * logits - logits.norm(dim=-1, keepdim=True) * penalty[places]
        return scores.masked_fill(~allowed[places], -torch.inf)

    return bias


def decode(
    fluency: Fluency, positions: Positions, draft: Sequence[int], bias: LogitBias
) -> tuple[tuple[int, ...], Tensor]:
    """Greedy decoding of the editable tokens by draft and verify, with the scores it used.

    One pass checks the whole draft. Up to and including the first disagreement, its choices are
    those of decoding token by token; the later ones are the next draft.
    """
    tokens, done, kept = list(draft), 0, []
    cache = fluency.cache_before(positions.ids, positions.positions[0])
    while done < len(tokens):
        fluency.budget.check()
        ids, places = positions.with_tokens(tokens), positions.positions[done:]
        scores = bias(fluency.logits([ids], [places], cache)[0], slice(done, None))
        chosen = scores.argmax(-1).tolist()
        settled = shared_length(chosen, tokens[done:]) + 1
        tokens[done:] = chosen
        kept.append(scores[:settled])
        done += settled
    return tuple(tokens), torch.cat(kept)
